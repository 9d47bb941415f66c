/* SPDX-License-Identifier: BSD-2-Clause */

/* Queues descriptors, and closes some in each turn of the loop. */

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/event_group.h"
#include "source/perf/paced_close.h"

#define CLOSES_AT_ONCE 256
#define CLOSES_PER_TURN 64

static const struct timeval at_once = { 0, 0 };

static struct event *timer;
static int *queue;
static size_t queued;

static void
close_some(size_t most)
{
	while (queued > 0 && most-- > 0)
		close(queue[--queued]);
	if (queued == 0) {
		free(queue);
		queue = NULL;
	}
}

static void
on_timer(int fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	close_some(CLOSES_PER_TURN);
	if (queued > 0 && evtimer_add(timer, &at_once) == -1)
		paced_close_finish();
}

static bool
enqueue(const int *fds, size_t count)
{
	int *longer;

	if (timer == NULL || evtimer_add(timer, &at_once) == -1 ||
	    (longer = reallocarray(queue, queued + count, sizeof(*fds))) ==
		NULL)
		return (false);
	queue = longer;
	memcpy(queue + queued, fds, count * sizeof(*fds));
	queued += count;
	return (true);
}

void
paced_close(const int *fds, size_t count)
{
	static uint64_t generation;
	static size_t closed; /* in that generation */

	if (generation != generation_current())
		closed = 0;
	generation = generation_current();
	if (count > 0 && closed + count > CLOSES_AT_ONCE && enqueue(fds, count))
		return;
	closed += count;
	while (count > 0)
		close(fds[--count]);
}

void
paced_close_finish(void)
{
	close_some(queued);
}

int
paced_close_init(struct event_base *base)
{
	timer = evtimer_new(base, on_timer, NULL);
	return (timer == NULL ? -1 : 0);
}

void
paced_close_fini(void)
{
	paced_close_finish();
	if (timer != NULL)
		event_free(timer);
	timer = NULL;
}
