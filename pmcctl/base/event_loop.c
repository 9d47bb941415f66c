/* SPDX-License-Identifier: BSD-2-Clause */

/* Runs the libevent loop of top and export, until a signal stops it. */

#include <signal.h>

#include "pmcctl/base/event_loop.h"
#include "pmcctl/base/util.h"

static struct event_base *base;

static void
on_stop(int number, short what, void *arg)
{
	(void)number, (void)what, (void)arg;
	loop_stop();
}

struct event_base *
loop_open(void)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP };

	base = must(event_base_new());
	for (size_t i = 0; i < nitems(endings); i++) {
		struct sigaction before;

		/* An ignored signal stays ignored, so that nohup(1) works. */
		if (sigaction(endings[i], NULL, &before) == 0 &&
		    before.sa_handler != SIG_IGN)
			loop_add(endings[i], EV_SIGNAL, NULL, on_stop, NULL);
	}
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
