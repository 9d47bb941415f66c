/* SPDX-License-Identifier: BSD-2-Clause */

/* Runs the libevent loop of top and export, until a signal stops it. */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/event_loop.h"
#include "pmcctl/base/signals.h"
#include "pmcctl/base/util.h"

static struct event_base *base;

static void
on_stop(int fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	loop_stop();
}

/* libevent's own signal events would wait for a callback that is stuck. */
struct event_base *
loop_open(void)
{
	int ends[2];

	base = must(event_base_new());
	if (pipe2(ends, O_CLOEXEC) == -1)
		die("cannot make a pipe: %s", strerror(errno));
	loop_add(ends[0], EV_READ, NULL, on_stop, NULL);
	signals_catch_for_loop(ends[1]);
	return (base);
}

void
loop_add(int fd, short what, const struct timeval *period,
    event_callback_fn callback, void *arg)
{
	struct event *event =
	    must(event_new(base, fd, what | EV_PERSIST, callback, arg));

	if (event_add(event, period) == -1)
		die("cannot set up the event loop");
}

void
loop_run(void)
{
	if (event_base_dispatch(base) == -1)
		die("the event loop failed");
}

void
loop_stop(void)
{
	event_base_loopexit(base, NULL);
}
