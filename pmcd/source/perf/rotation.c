/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Follows the kernel's multiplexing.  While it may be going on, a timer reads
 * the events once a span, so that estimates do not depend on how often clients
 * poll, and so that a starved pack is found.  A second timer shifts the
 * rotation, by giving a spare copy of an event one turn.
 */

#include <event2/event.h>
#include <unistd.h>

#include "core/packing.h"
#include "os/machine.h"
#include "source/perf/evidence.h"
#include "source/perf/pack.h"
#include "source/perf/packer.h"
#include "source/perf/rotation.h"
#include "source/perf/totals.h"
#include "source/tracker.h"

/* Another program can starve even a pack that is not taking turns. */
#define WATCH_NS NS_PER_S

static LIST_HEAD(, perf_instance) hardware = LIST_HEAD_INITIALIZER(hardware);
static struct event *span_timer, *shift_timer, *watch_timer;
static struct rotation rotation;
static bool shifting; /* the spares are enabled */
static uint64_t seed;
static unsigned ncpus;

static void
arm(struct event *timer, uint64_t ns)
{
	struct timeval delay = { (time_t)(ns / NS_PER_S),
		(suseconds_t)(ns % NS_PER_S / 1000) };

	if (!evtimer_pending(timer, NULL))
		evtimer_add(timer, &delay);
}

void
rotation_add(struct perf_instance *pi)
{
	LIST_INSERT_HEAD(&hardware, pi, link);
}

void
rotation_remove(struct perf_instance *pi)
{
	LIST_REMOVE(pi, link);
}

struct perf_instance *
rotation_next(const struct perf_instance *pi)
{
	return (pi == NULL ? LIST_FIRST(&hardware) : LIST_NEXT(pi, link));
}

struct rotation
rotation_current(void)
{
	return (rotation);
}

static bool
is_active(const struct perf_instance *pi)
{
	const struct tasks *tasks = pi->instance->group->tasks;

	return (pi->running &&
	    (tasks == NULL || tracker_status(tasks->tracker)->ended_at == 0));
}

/*
 * Estimates how many kernel groups take turns on one CPU: the mean of those
 * that are on CPUs, and all that are on tasks, as any of them might run there.
 */
static void
count_groups(void)
{
	const struct perf_instance *pi;
	double groups = 0;

	LIST_FOREACH(pi, &hardware, link)
		if (pi->instance->group->tasks != NULL)
			groups += pi->leader == NULL;
		else
			groups += 1.0 / ncpus /
			    (pi->pack != NULL ? pi->pack->instances : 1);
	rotation.groups = (unsigned)(groups + 0.99);
}

/* A group that starts may cause the others to be multiplexed. */
void
rotation_changed(void)
{
	struct perf_instance *pi;

	LIST_FOREACH(pi, &hardware, link)
		pi->steady = false;
	count_groups();
	arm(span_timer, scale_span_ns(rotation));
}

void
rotation_read(struct perf_instance *pi)
{
	static uint64_t polled_in;
	const struct event_group *group = pi->instance->group;
	enum read_result result = READ_OK;
	uint64_t enabled_ns;

	if (group->cgroup != NULL && polled_in != generation_current()) {
		polled_in = generation_current();
		cgroup_poll();
	}
	pi->generation = generation_current();
	enabled_ns = pi->members[0].count.enabled_ns;
	if (group->tasks == NULL || !group->tasks->prefetched ||
	    !pi->prefetched)
		result = perf_totals_update(pi, rotation);
	perf_evidence_check(
	    pi, result, pi->members[0].count.enabled_ns - enabled_ns);
	if (result == READ_EVICTED)
		perf_instance_enable(pi, pi->running);
	if (!pi->steady && perf_on_hardware(group))
		arm(span_timer, scale_span_ns(rotation));
}

static void
on_span(int fd, short what, void *arg)
{
	struct read_round round = { .rotation = rotation };
	uint64_t began = machine_now();
	struct perf_instance *pi;

	(void)fd, (void)what, (void)arg;
	/* The counts cached for this generation are about to change. */
	generation_advance();
	LIST_FOREACH(pi, &hardware, link) {
		if (pi->steady || !is_active(pi))
			continue;
		rotation_read(pi);
		if (pi->spare != NULL &&
		    perf_totals_update(pi->spare, rotation) == READ_OK)
			arm(shift_timer,
			    packing_shift_delay(
				scale_span_ns(rotation), &seed));
		if (pi->set != NULL)
			arm(watch_timer, WATCH_NS);
	}
	round.ended = machine_now();
	round.length_ns = round.ended - began;
	packer_check(&round);
	packer_commit();
	count_groups();
}

/*
 * At each tick the kernel sends a running group to the back of its queue.  A
 * stopped spare thus ends up at the front, and runs as soon as it is enabled.
 */
static void
on_shift(int fd, short what, void *arg)
{
	struct perf_instance *pi;
	bool found = false;

	(void)fd, (void)what, (void)arg;
	shifting = !shifting;
	LIST_FOREACH(pi, &hardware, link) {
		const struct tasks *tasks = pi->instance->group->tasks;
		bool enable = shifting && !pi->steady && is_active(pi) &&
		    (tasks == NULL || !tasks->on_exec);

		if (pi->spare != NULL && pi->spare->enabled != enable) {
			perf_instance_enable(pi->spare, enable);
			found = true;
		}
	}
	shifting &= found;
	if (found)
		arm(shift_timer,
		    shifting ?
			rotation.tick_ns :
			packing_shift_delay(scale_span_ns(rotation), &seed));
}

static void
on_watch(int fd, short what, void *arg)
{
	struct perf_instance *pi;

	(void)fd, (void)what, (void)arg;
	generation_advance();
	LIST_FOREACH(pi, &hardware, link) {
		if (!perf_instance_is_packed(pi) || !is_active(pi))
			continue;
		if (pi->steady)
			rotation_read(pi);
		arm(watch_timer, WATCH_NS);
	}
	packer_review();
	packer_commit();
}

int
rotation_init(struct event_base *base)
{
	long ms = perf_core_number("perf_event_mux_interval_ms", 4);
	long online = sysconf(_SC_NPROCESSORS_ONLN);

	rotation.tick_ns = (ms > 0 ? (uint64_t)ms : 1) * NS_PER_MS;
	ncpus = online > 0 ? (unsigned)online : 1;
	seed = machine_now();
	span_timer = evtimer_new(base, on_span, NULL);
	shift_timer = evtimer_new(base, on_shift, NULL);
	watch_timer = evtimer_new(base, on_watch, NULL);
	return (
	    span_timer == NULL || shift_timer == NULL || watch_timer == NULL ?
		-1 :
		0);
}

void
rotation_fini(void)
{
	struct event **timers[] = { &span_timer, &shift_timer, &watch_timer };

	for (size_t i = 0; i < sizeof(timers) / sizeof(timers[0]); i++) {
		if (*timers[i] != NULL)
			event_free(*timers[i]);
		*timers[i] = NULL;
	}
}
