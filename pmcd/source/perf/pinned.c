/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Works out whether pmcd's pinned groups fit on the counters together, and what
 * they leave for the rest.  The kernel accepts any number of pinned events, and
 * drops those that do not fit when their target next runs.  A stopped group is
 * taken to keep its counters.
 */

#include "arch/pmu.h"
#include "events/event.h"
#include "os/machine.h"
#include "source/perf/fd_group.h"
#include "source/perf/pinned.h"

static bool
is_pinned(const struct event_group *group)
{
	return (event_group_is_hardware(group) && perf_is_pinned(group));
}

static bool
is_cpu_wide(const struct event_group *group)
{
	return (group->tasks == NULL && group->cgroup == NULL);
}

/* Sessions on tasks are taken to overlap if they begin with the same one. */
static bool
same_target(const struct event_group *a, const struct event_group *b)
{
	if (a->tasks == NULL || b->tasks == NULL || a->tasks == b->tasks)
		return (a->tasks == b->tasks && a->cgroup == b->cgroup);
	return (a->tasks->count > 0 && b->tasks->count > 0 &&
	    a->tasks->list[0].tid == b->tasks->list[0].tid);
}

/* Whether a pinned group is on a CPU's counters while another's target runs. */
static bool
is_active_with(
    const struct event_group *pinned, const struct event_group *other, int cpu)
{
	if (pinned->tasks != NULL)
		cpu = 0;
	return (is_pinned(pinned) && cpu < pinned->ninstances &&
	    pinned->instances[cpu] != NULL &&
	    (is_cpu_wide(pinned) || same_target(pinned, other)));
}

/* An event whose constraints only perf knows is left to perf. */
static bool
place_group(
    struct placement *placement, const struct event_group *group, int kind)
{
	const struct code *codes[GROUP_MAX];
	size_t count = 0;

	for (unsigned i = 0; i < group->size; i++)
		if ((group->members[i].codes[kind].allowed &
			placement->usable) != 0)
			codes[count++] = &group->members[i].codes[kind];
	return (place_add(placement, codes, count));
}

static bool
fits(const struct event_group *new, const struct event_group *running, int cpu,
    int kind)
{
	struct placement placement;
	struct event_group *pinned;

	place_init(&placement, arch.core_type(kind).counters);
	for (pinned = event_group_next(NULL); pinned != NULL;
	     pinned = event_group_next(pinned))
		if (is_active_with(pinned, running, cpu))
			(void)place_group(&placement, pinned, kind);
	if (place_group(&placement, new, kind))
		return (true);
	for (pinned = event_group_next(NULL); pinned != NULL;
	     pinned = event_group_next(pinned))
		if (is_active_with(pinned, running, cpu))
			event_group_mark_conflict(pinned);
	return (false);
}

/* A group that is pinned on a whole CPU must fit beside every other target. */
static bool
always_fits(const struct event_group *new, int cpu, int kind)
{
	for (struct event_group *other = event_group_next(NULL);
	     other != NULL && is_cpu_wide(new); other = event_group_next(other))
		if (is_pinned(other) && !is_cpu_wide(other) &&
		    !fits(new, other, cpu, kind))
			return (false);
	return (fits(new, new, cpu, kind));
}

int
perf_pinned_check(const struct instance *instance, struct fault *fault)
{
	const struct event_group *new = instance->group;

	for (int kind = 0; is_pinned(new) && kind < arch.core_type_count();
	     kind++)
		CPUS_FOREACH(cpu, arch.core_type(kind).cpus)
			if ((new->tasks != NULL || cpu == instance->cpu) &&
			    !always_fits(new, cpu, kind))
				return (fail(
				    fault, FAULT_BUSY, PINNED_DO_NOT_FIT, cpu));
	return (0);
}

/* The NMI watchdog pins an event for cycles on each CPU. */
static void
add_watchdog(struct pack_space *space)
{
	static struct encoding cycles;
	struct event_list list = { 0 };
	struct fault ignored;

	if (!machine_has_watchdog())
		return;
	if (cycles.flags == 0 &&
	    event_parse(&list, "cycles", false, &ignored) == 0)
		cycles = list.specs[0].encoding;
	event_list_free(&list);
	pack_space_add(space, &cycles, 1);
}

static uint64_t
without_last_general(uint64_t counters, unsigned count)
{
	for (; count > 0 && (counters & COUNTERS_GENERAL) != 0; count--)
		counters &= ~COUNTER_BIT(
		    63 - __builtin_clzll(counters & COUNTERS_GENERAL));
	return (counters);
}

/* The kernel serves a CPU's events before any of its task's that are not
 * pinned. */
void
perf_pinned_space(struct pack_space *space, const struct instance *instance,
    unsigned core_types, unsigned lost)
{
	const struct event_group *group = instance->group;

	space->core_types = core_types;
	for (int type = 0; type < CORE_TYPES_MAX; type++) {
		struct core_type core = arch.core_type(type);

		place_init(&space->placements[type],
		    without_last_general(core.counters & ~core.unsafe, lost));
	}
	add_watchdog(space);
	for (struct event_group *other = event_group_next(NULL); other != NULL;
	     other = event_group_next(other))
		if (is_active_with(other, group, instance->cpu) ||
		    (group->tasks != NULL && is_cpu_wide(other) &&
			event_group_is_hardware(other)))
			pack_space_add(space, other->members, other->size);
}
