/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Delivers the kernel's records of forks, execs, mappings and exits to the
 * trackers, in the order in which they happened on all CPUs.
 */

#include <assert.h>
#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "os/machine.h"
#include "source/perf/ring.h"
#include "source/perf/sideband.h"

#define RING_BYTES_PRIVILEGED ((size_t)256 << 10)

/* This is small enough for an ordinary user's perf_event_mlock_kb. */
#define RING_BYTES_UNPRIVILEGED ((size_t)64 << 10)

/* A ring with less room than this may have dropped a record. */
#define ROOM_MIN 256

static struct perf_rings rings, doorbell;
static struct event *doorbell_timer;
static struct sampler merger; /* holds the rings, for sampler_drain() */
static void (*deliver)(const struct record *);
static bool all_tasks;
static unsigned subscriptions, prompt_subscriptions;
static uint64_t checked_at, drained_at; /* on the rings' clock */

/* The records are as short as they can be, so that the rings hold many. */
static struct perf_event_attr
event_attr(bool report, bool inherit)
{
	struct perf_event_attr attr = perf_record_dummy_attr();

	attr.sample_type = PERF_SAMPLE_TIME;
	attr.inherit = inherit;
	attr.mmap = attr.comm = attr.comm_exec = attr.task = report;
	attr.wakeup_watermark = (uint32_t)(rings.size / 8);
	return (attr);
}

/*
 * The CPUs whose next record, if it is of a loss, only repeats what is known.
 */
static struct cpus loss_reported;

static bool
rings_take(struct record_buffer *buffer, int cpu, struct record *record)
{
	struct perf_ring *ring = &((struct perf_rings *)buffer)->by_cpu[cpu];
	const struct perf_event_header *header = perf_ring_first(ring);
	bool lost = header->type == PERF_RECORD_LOST;
	bool wanted = lost ? !cpus_has(&loss_reported, cpu) :
			     perf_record_decode_sideband(header, record);

	cpus_remove(&loss_reported, cpu);
	if (lost)
		*record = (struct record){ .kind = PROTO_RECORD_LOST,
			.time_ns = drained_at };
	perf_ring_pop(ring);
	perf_ring_release(ring);
	return (wanted);
}

static void
rings_end(struct record_buffer *buffer)
{
	(void)buffer;
}

static void
visit(struct record *record, void *clock_offset)
{
	record->time_ns += *(const uint64_t *)clock_offset;
	deliver(record);
}

static void
deliver_loss(uint64_t since)
{
	deliver(
	    &(struct record){ .kind = PROTO_RECORD_LOST, .time_ns = since });
}

static void
merge_rings(void)
{
	uint64_t until = perf_ring_now(), offset = perf_ring_offset();
	/* The kernel reports a loss only with the next record that fits. */
	bool full = perf_rings_refresh(&rings) < ROOM_MIN;

	sampler_drain(&merger, until, SIZE_MAX, visit, &offset);
	for (int cpu = 0; full && cpu < rings.buffer.nqueues; cpu++)
		cpus_add(&loss_reported, cpu);
	if (full)
		deliver_loss(drained_at + offset);
	drained_at = until;
}

static void
on_wake(int fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	merge_rings();
}

void
sideband_init(struct event_base *base, bool everywhere,
    void (*callback)(const struct record *))
{
	static const struct record_buffer_ops ops = {
		.peek = perf_rings_peek, .take = rings_take, .end = rings_end
	};

	assert(subscriptions == 0);
	all_tasks = everywhere;
	deliver = callback;
	rings = (struct perf_rings){ .buffer.ops = &ops,
		.size = everywhere ? RING_BYTES_PRIVILEGED :
				     RING_BYTES_UNPRIVILEGED,
		.base = base,
		.wake = on_wake };
	SLIST_INIT(&merger.buffers);
	sampler_add(&merger, &rings.buffer);
}

/*
 * Gives a ring to each CPU that has come online, and reports a loss for it. The
 * old ring may hold records from before the CPU went offline.
 */
static void
check_cpus(void)
{
	uint64_t since = machine_now() - (perf_ring_now() - checked_at);

	checked_at = perf_ring_now();
	merge_rings();
	for (int cpu = 0; all_tasks && cpu < rings.buffer.nqueues; cpu++) {
		const struct perf_ring *ring = &rings.by_cpu[cpu];

		if ((ring->page != NULL &&
			perf_ring_event_is_alive(ring->fd)) ||
		    perf_rings_open_cpu(
			&rings, event_attr(true, false), -1, cpu) == -1)
			continue;
		log_debug("perf: reopened the side-band ring of CPU %d", cpu);
		deliver_loss(since);
	}
}

void
sideband_cpus_online(void)
{
	if (subscriptions > 0)
		check_cpus();
}

void
sideband_drain(void)
{
	merge_rings();
	if (perf_ring_now() - checked_at > NS_PER_S)
		check_cpus();
}

/* If it may not observe whole CPUs, the daemon opens the rings on itself. */
static int
open_rings(void)
{
	checked_at = perf_ring_now();
	if (perf_rings_open(
		&rings, event_attr(all_tasks, false), all_tasks ? -1 : 0) == -1)
		return (-1);
	log_debug("perf: opened the trackers' side-band rings");
	return (0);
}

int
sideband_add_task(struct sideband_subscription *sub, pid_t tid, bool inherit,
    struct fault *fault)
{
	struct perf_event_attr attr = event_attr(true, inherit);
	int *fds;

	if (all_tasks)
		return (0);
	fds = reallocarray(
	    sub->fds, sub->count + rings.buffer.nqueues, sizeof(*fds));
	if (fds == NULL)
		return (fail_memory(fault));
	sub->fds = fds;
	for (int cpu = 0; cpu < rings.buffer.nqueues; cpu++) {
		int fd;

		if (rings.by_cpu[cpu].page == NULL)
			continue;
		if ((fd = perf_call_open(&attr, tid, cpu, -1, 0)) == -1 &&
		    errno == ESRCH)
			return (0);
		if (fd != -1)
			fds[sub->count++] = fd;
		if (fd == -1 ||
		    perf_ring_attach(&rings.by_cpu[cpu], fd) == -1) {
			perf_call_explain(fault, errno);
			return (-1);
		}
	}
	return (0);
}

/*
 * The rings wake the daemon only when they begin to fill.  So while forks and
 * exits are wanted promptly, a second set has just those, and wakes it at each.
 * Its records are thrown away.  After each waking it is ignored for a moment.
 */
static void
on_doorbell(int fd, short what, void *arg)
{
	static const struct timeval moment = { 0, 20000 };
	bool rung = (what & EV_READ) != 0;

	(void)fd, (void)arg;
	if (rung && evtimer_add(doorbell_timer, &moment) == -1)
		rung = false;
	perf_rings_refresh(&doorbell);
	for (int cpu = 0; cpu < doorbell.buffer.nqueues; cpu++) {
		struct perf_ring *ring = &doorbell.by_cpu[cpu];

		ring->tail = ring->head;
		perf_ring_release(ring);
		if (ring->wake != NULL && rung)
			event_del(ring->wake);
		else if (ring->wake != NULL)
			event_add(ring->wake, NULL);
	}
	merge_rings();
}

static void
close_doorbell(void)
{
	perf_rings_close(&doorbell);
	if (doorbell_timer != NULL)
		event_free(doorbell_timer);
	doorbell_timer = NULL;
}

void
sideband_want_promptly(struct sideband_subscription *sub)
{
	struct perf_event_attr attr = perf_record_dummy_attr();

	if (!all_tasks || !sub->active || sub->prompt)
		return;
	sub->prompt = true;
	prompt_subscriptions++;
	if (doorbell_timer != NULL)
		return;
	attr.task = attr.wakeup_watermark = 1;
	doorbell = (struct perf_rings){
		.size = PERF_RING_PAGE, .base = rings.base, .wake = on_doorbell
	};
	doorbell_timer = evtimer_new(rings.base, on_doorbell, NULL);
	if (doorbell_timer == NULL ||
	    perf_rings_open(&doorbell, attr, -1) == -1)
		close_doorbell();
}

int
sideband_subscribe(
    struct sideband_subscription *sub, bool lingers, struct fault *fault)
{
	*sub = (struct sideband_subscription){ .active = true };
	if (subscriptions++ > 0 || open_rings() == 0) {
		sub->lingers = lingers;
		return (0);
	}
	perf_call_explain(fault, errno);
	sideband_unsubscribe(sub);
	return (-1);
}

static void
release_rings(int fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	assert(subscriptions > 0);
	if (--subscriptions > 0 || rings.by_cpu == NULL)
		return;
	perf_rings_close(&rings);
	log_debug("perf: closed the trackers' side-band rings");
}

/*
 * Scripts and "stat -r" run commands in quick succession, and opening the rings
 * costs memory and an interrupt on each CPU.  So the rings outlast a command's
 * subscription by a moment.
 */
void
sideband_unsubscribe(struct sideband_subscription *sub)
{
	static const struct timeval moment = { 0, 100000 };

	if (!sub->active)
		return;
	sub->active = false;
	if (sub->prompt && --prompt_subscriptions == 0)
		close_doorbell();
	while (sub->count > 0)
		close(sub->fds[--sub->count]);
	free(sub->fds);
	if (!sub->lingers ||
	    event_base_once(
		rings.base, -1, EV_TIMEOUT, release_rings, NULL, &moment) == -1)
		release_rings(-1, 0, NULL);
}
