/* SPDX-License-Identifier: BSD-2-Clause */

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "source/perf/ring.h"
#include "source/perf/sideband.h"
#include "os/machine.h"

#define RING_BYTES_EVERYWHERE (64 * PERF_RING_PAGE)

/* Small enough for an ordinary user's perf_event_mlock_kb. */
#define RING_BYTES_TAPPED (16 * PERF_RING_PAGE)

struct ring {
	struct perf_ring perf;
	struct news next; /* from its first record */
};

static struct event_base *loop;
static void (*deliver)(const struct news *);
static bool all_tasks;
static size_t ring_bytes;
static struct ring *rings;
static int nrings;
static unsigned taps;
static uint64_t checked_at, drained_at;

void
sideband_init(struct event_base *base, bool everywhere,
    void (*callback)(const struct news *))
{
	loop = base;
	all_tasks = everywhere;
	ring_bytes = everywhere ? RING_BYTES_EVERYWHERE : RING_BYTES_TAPPED;
	deliver = callback;
}

static int
open_event(pid_t pid, int cpu, bool report, bool inherit)
{
	struct perf_event_attr attr = perf_ring_event();

	attr.sample_type = PERF_SAMPLE_TIME;
	attr.inherit = inherit;
	attr.mmap = attr.comm = attr.comm_exec = attr.task = report;
	attr.wakeup_watermark = (uint32_t)(ring_bytes / 8);
	return (perf_call_open(&attr, pid, cpu, -1, 0));
}

static bool
decode(const struct perf_event_header *header, struct news *news)
{
	const int32_t *ids = (const void *)(header + 1);

	news->task = (struct task){ ids[0], ids[1] };
	switch (header->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		news->kind =
		    header->type == PERF_RECORD_FORK ? NEWS_FORK : NEWS_EXIT;
		news->task = (struct task){ ids[0], ids[2] };
		news->parent = (struct task){ ids[1], ids[3] };
		return (true);
	case PERF_RECORD_COMM:
		news->kind = NEWS_EXEC;
		return ((header->misc & PERF_RECORD_MISC_COMM_EXEC) != 0);
	case PERF_RECORD_MMAP:
		news->kind = NEWS_MAP;
		return (true);
	case PERF_RECORD_LOST:
		news->kind = NEWS_LOST;
		return (true);
	default:
		return (false);
	}
}

/* Decodes the ring's next record of interest, if there is one by that time. */
static bool
peek(struct ring *ring, uint64_t until)
{
	const struct perf_event_header *header;

	for (; (header = perf_ring_first(&ring->perf)) != NULL;
	     perf_ring_pop(&ring->perf)) {
		if (!decode(header, &ring->next))
			continue;
		memcpy(&ring->next.time,
		    (const char *)header + header->size - sizeof(uint64_t),
		    sizeof(uint64_t));
		return (ring->next.time <= until);
	}
	return (false);
}

/*
 * Only records from before the drain began are taken.  Whatever caused one of
 * those, such as the fork on another CPU, is then in its own ring already.
 */
static void
merge_rings(void)
{
	struct ring *ready[CPUS_MAX];
	uint64_t until = perf_ring_now(), offset = perf_ring_offset();
	bool full = false;
	int count = 0;

	for (int cpu = 0; cpu < nrings; cpu++) {
		struct ring *ring = &rings[cpu];

		/* The kernel tells of a loss only with the next record. */
		full |= perf_ring_look(&ring->perf) < 256;
		if (peek(ring, until))
			ready[count++] = ring;
	}
	while (count > 0) {
		int first = 0;

		for (int i = 1; i < count; i++)
			if (ready[i]->next.time < ready[first]->next.time)
				first = i;
		if (ready[first]->next.kind == NEWS_LOST)
			ready[first]->next.time = drained_at;
		ready[first]->next.time += offset;
		deliver(&ready[first]->next);
		perf_ring_pop(&ready[first]->perf);
		perf_ring_release(&ready[first]->perf);
		if (!peek(ready[first], until))
			ready[first] = ready[--count];
	}
	for (int cpu = 0; cpu < nrings; cpu++)
		perf_ring_release(&rings[cpu].perf);
	if (full)
		deliver(&(struct news){
		    .kind = NEWS_LOST, .time = drained_at + offset });
	drained_at = until;
}

static void
on_wake(int fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	merge_rings();
}

/* Without the right to whole CPUs, the ring hangs on the daemon itself. */
static int
open_ring(struct perf_ring *ring, int cpu)
{
	struct perf_alarm alarm = { loop, on_wake, NULL };

	return (perf_ring_open(ring,
	    open_event(all_tasks ? -1 : 0, cpu, all_tasks, false), ring_bytes,
	    &alarm));
}

/* Gives a ring to each CPU that has come online, and owns up to the gap. */
static void
check_cpus(void)
{
	struct news loss = { .kind = NEWS_LOST,
		.time = machine_now() - (perf_ring_now() - checked_at) };

	checked_at = perf_ring_now();
	for (int cpu = 0; all_tasks && cpu < nrings; cpu++) {
		struct perf_ring *ring = &rings[cpu].perf, fresh = { 0 };

		if ((ring->page != NULL && perf_ring_event_lives(ring->fd)) ||
		    open_ring(&fresh, cpu) == -1)
			continue;
		perf_ring_close(ring);
		*ring = fresh;
		deliver(&loss);
	}
}

void
sideband_drain(void)
{
	merge_rings();
	if (perf_ring_now() - checked_at > NS_PER_S)
		check_cpus();
}

static int
open_rings(void)
{
	if ((rings = calloc(perf_ring_cpus(), sizeof(*rings))) == NULL)
		return (-1);
	nrings = perf_ring_cpus();
	checked_at = perf_ring_now();
	for (int cpu = 0; cpu < nrings; cpu++)
		if (open_ring(&rings[cpu].perf, cpu) == -1 && errno != ENODEV)
			return (-1);
	return (0);
}

static int
tap_tasks(struct tap *tap, const struct tasks *tasks)
{
	if ((tap->fds = calloc(tasks->count * nrings, sizeof(int))) == NULL)
		return (-1);
	for (size_t i = 0; i < tasks->count * nrings; i++) {
		int cpu = (int)(i % nrings), fd;

		if (rings[cpu].perf.page == NULL)
			continue;
		fd = open_event(
		    tasks->list[i / nrings].tid, cpu, true, tasks->inherit);
		if (fd == -1 && errno == ESRCH)
			continue;
		if (fd == -1)
			return (-1);
		tap->fds[tap->count++] = fd;
		if (perf_ring_attach(&rings[cpu].perf, fd) == -1)
			return (-1);
	}
	return (0);
}

int
sideband_tap(struct tap *tap, const struct tasks *tasks, struct fault *fault)
{
	*tap = (struct tap){ .held = true };
	if ((taps++ > 0 || open_rings() == 0) &&
	    (all_tasks || tap_tasks(tap, tasks) == 0)) {
		tap->lingers = tasks->on_exec;
		return (0);
	}
	perf_call_explain(fault, errno);
	sideband_untap(tap);
	return (-1);
}

static void
release_rings(int fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	if (--taps > 0)
		return;
	while (nrings > 0)
		perf_ring_close(&rings[--nrings].perf);
	free(rings);
	rings = NULL;
}

/*
 * Commands come in runs, from scripts and "stat -r", and making the rings takes
 * memory and an interrupt for each CPU.  So a command's claim lasts a moment
 * more.
 */
void
sideband_untap(struct tap *tap)
{
	static const struct timeval moment = { 0, 100000 };

	if (!tap->held)
		return;
	tap->held = false;
	while (tap->count > 0)
		close(tap->fds[--tap->count]);
	free(tap->fds);
	if (!tap->lingers ||
	    event_base_once(
		loop, -1, EV_TIMEOUT, release_rings, NULL, &moment) == -1)
		release_rings(-1, 0, NULL);
}
