/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The perf source.  While the kernel may be rotating hardware events, a timer
 * reads them once a rotation, so that estimates do not depend on clients'
 * polling.
 */

#include <event2/event.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/linux/procfs.h"
#include "os/machine.h"
#include "source/tracker.h"
#include "source/perf/source.h"
#include "source/perf/sampling.h"
#include "source/perf/pinned.h"
#include "source/perf/totals.h"

/* Other programs' events lengthen the kernel's rotation unseen. */
#define ROTATION_GROUPS_MIN 8
#define ROTATION_GROUPS_MAX 256

#define FREQUENCY_MAX 100000

#define RETUNED "it was not measured for a moment while its period changed"

static LIST_HEAD(, perf_instance) hardware = LIST_HEAD_INITIALIZER(hardware);
static unsigned hardware_on_cpus, hardware_on_tasks;
static bool hardware_changed;
static struct event *timer;
static uint64_t tick_ns;
static unsigned ncpus;

/* The kernel moves on by one group at each tick. */
static uint64_t
rotation_ns(void)
{
	unsigned groups =
	    (hardware_on_cpus + ncpus - 1) / ncpus + hardware_on_tasks;

	if (groups < ROTATION_GROUPS_MIN)
		groups = ROTATION_GROUPS_MIN;
	if (groups > ROTATION_GROUPS_MAX)
		groups = ROTATION_GROUPS_MAX;
	return (groups * tick_ns);
}

static void
arm_timer(void)
{
	uint64_t ns = rotation_ns();
	struct timeval delay = { (time_t)(ns / NS_PER_S),
		(suseconds_t)(ns % NS_PER_S / 1000) };

	if (!evtimer_pending(timer, NULL))
		evtimer_add(timer, &delay);
}

static void
free_lane(struct perf_instance *pl)
{
	perf_instance_close(pl);
	free(pl);
}

/* Only a read tells that a pinned group does not fit. */
static int
check_pinned(struct perf_instance *pl, struct fault *fault)
{
	const struct event_group *counter = pl->instance->group;
	struct raw_count samples[GROUP_MAX] = { 0 };
	const struct perf_instance *other;
	enum group_read result;

	if (counter->tasks != NULL || pl->ngroups == 0 ||
	    !perf_group_is_pinned(counter))
		return (0);
	perf_group_run(pl->fds, true);
	result = perf_group_read(pl->fds, counter, samples);
	perf_group_run(pl->fds, false);
	if (result != GROUP_EVICTED)
		return (0);
	LIST_FOREACH(other, &hardware, link)
		if (other->instance->group->tasks == NULL &&
		    other->instance->cpu == pl->instance->cpu &&
		    perf_group_is_pinned(other->instance->group))
			event_group_mark_conflict(other->instance->group);
	return (fail(fault, FAULT_BUSY,
	    "other pinned events fill the counters of CPU %d; see \"pmcctl "
	    "counters\", or drop :D to take turns",
	    pl->instance->cpu));
}

static int
perf_open(struct instance *instance, struct refusal *refusal)
{
	const struct event_group *counter = instance->group;
	struct perf_instance *pl =
	    calloc(1, sizeof(*pl) + counter->size * sizeof(pl->members[0]));

	if (pl == NULL)
		return (fail_memory(&refusal->fault));
	pl->instance = instance;
	if (perf_instance_open(pl, refusal) == -1 ||
	    perf_pins_check(instance, &refusal->fault) == -1 ||
	    check_pinned(pl, &refusal->fault) == -1) {
		free_lane(pl);
		return (-1);
	}
	if (perf_on_hardware(counter)) {
		LIST_INSERT_HEAD(&hardware, pl, link);
		++*(counter->tasks != NULL ? &hardware_on_tasks :
					     &hardware_on_cpus);
	}
	instance->handle = pl;
	return (0);
}

static void
perf_close(struct instance *instance)
{
	struct perf_instance *pl = instance->handle;

	if (perf_on_hardware(instance->group)) {
		LIST_REMOVE(pl, link);
		--*(instance->group->tasks != NULL ? &hardware_on_tasks :
						     &hardware_on_cpus);
	}
	free_lane(pl);
}

static void
perf_run(struct instance *instance, bool run)
{
	const struct event_group *counter = instance->group;
	struct perf_instance *pl = instance->handle;

	pl->running = run;
	pl->stuck = false;
	pl->read_at = 0;
	hardware_changed |= run && perf_on_hardware(counter);
	if (run && counter->tasks != NULL && counter->tasks->on_exec)
		return;
	/* To the thread, a stopped counter would pass for an exact zero. */
	if (!run && event_group_is_granted(counter))
		return;
	for (unsigned g = 0; g < pl->ngroups; g++)
		if (perf_group_run(&pl->fds[g * counter->size], run) == -1)
			pl->stuck = run;
}

/* Anything that starts may push the others into rotation. */
static int
perf_commit(struct fault *fault)
{
	struct perf_instance *pl;

	(void)fault;
	if (hardware_changed) {
		LIST_FOREACH(pl, &hardware, link)
			pl->settled = false;
		arm_timer();
	}
	hardware_changed = false;
	return (0);
}

static void
refresh(struct perf_instance *pl)
{
	if (perf_tally_update(pl, rotation_ns()) == GROUP_EVICTED)
		perf_run(pl->instance, pl->running);
	if (!pl->settled && perf_on_hardware(pl->instance->group))
		arm_timer();
}

static const struct count *
perf_read(struct instance *instance, unsigned member)
{
	struct perf_instance *pl = instance->handle;

	if (pl->generation != generation_current())
		refresh(pl);
	pl->generation = generation_current();
	return (&pl->members[member].tally);
}

static bool
has_ended(const struct tasks *tasks)
{
	return (tasks != NULL && tracker_status(tasks->tracker)->ended_at != 0);
}

static void
on_timer(int fd, short what, void *arg)
{
	struct perf_instance *pl;

	(void)fd, (void)what, (void)arg;
	/* The tallies will no longer be those of the round's time. */
	generation_advance();
	LIST_FOREACH(pl, &hardware, link)
		if (pl->running && !pl->settled &&
		    !has_ended(pl->instance->group->tasks))
			refresh(pl);
}

/*
 * The kernel's own way to change a period leaves out the children that have
 * inherited an event, and makes a software event overflow at once.  So new
 * descriptors take over.
 */
static int
perf_retune(struct instance *instance, struct fault *fault)
{
	const struct event_group *counter = instance->group;
	struct perf_instance *pl = instance->handle,
			     fresh = { .instance = instance };
	bool running = pl->running;
	struct refusal refusal;

	if (perf_instance_open(&fresh, &refusal) == -1) {
		perf_instance_close(&fresh);
		*fault = refusal.fault;
		return (-1);
	}
	perf_run(instance, false);
	perf_tally_carry(pl);
	perf_instance_close(pl);
	pl->fds = fresh.fds;
	pl->ngroups = fresh.ngroups;
	pl->copies = fresh.copies;
	perf_run(instance, running);
	if (running && (counter->tasks == NULL || !counter->tasks->on_exec))
		perf_tally_gap(pl, RETUNED);
	return (0);
}

static unsigned
perf_descriptors(const struct instance *instance)
{
	const struct perf_instance *pl = instance->handle;

	return (pl->ngroups * instance->group->size);
}

const struct source perf_source = {
	.name = "perf",
	.open = perf_open,
	.close = perf_close,
	.run = perf_run,
	.commit = perf_commit,
	.read = perf_read,
	.set_rate = perf_retune,
	.descriptors = perf_descriptors,
};

bool
perf_in_use(void)
{
	const struct perf_instance *pl;

	LIST_FOREACH(pl, &hardware, link)
		if (event_group_is_hardware(pl->instance->group))
			return (true);
	return (false);
}

/* The kernel lowers this by itself if interrupts take too long. */
uint64_t
perf_frequency_max(void)
{
	long hz =
	    procfs_number("/proc/sys/kernel/perf_event_max_sample_rate", 0);

	return (hz > 0 && hz < FREQUENCY_MAX ? (uint64_t)hz : FREQUENCY_MAX);
}

int
perf_init(struct event_base *base, struct fault *fault)
{
	long ms = perf_core_number("perf_event_mux_interval_ms", 4);
	long online = sysconf(_SC_NPROCESSORS_ONLN);

	tick_ns = (ms > 0 ? (uint64_t)ms : 1) * NS_PER_MS;
	ncpus = online > 0 ? (unsigned)online : 1;
	perf_outlet_init(base);
	timer = evtimer_new(base, on_timer, NULL);
	return (timer == NULL ? fail_memory(fault) : 0);
}

void
perf_fini(void)
{
	if (timer != NULL)
		event_free(timer);
	timer = NULL;
}
