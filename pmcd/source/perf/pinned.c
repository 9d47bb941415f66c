/* SPDX-License-Identifier: BSD-2-Clause */

#include "core/place.h"
#include "source/perf/group.h"
#include "source/perf/pinned.h"
#include "x86/pmu.h"

static bool
is_pinned(const struct event_group *counter)
{
	return (
	    event_group_is_hardware(counter) && perf_group_is_pinned(counter));
}

static bool
is_cpu_wide(const struct event_group *counter)
{
	return (counter->tasks == NULL && counter->cgroup == NULL);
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

/* Whether a pin is on a CPU's counters while another's target runs there. */
static bool
meets(const struct event_group *pin, const struct event_group *other, int cpu)
{
	if (pin->tasks != NULL)
		cpu = 0;
	return (is_pinned(pin) && cpu < pin->ninstances &&
	    pin->instances[cpu] != NULL &&
	    (is_cpu_wide(pin) || same_target(pin, other)));
}

/* An event whose constraints only perf knows is left to perf. */
static bool
seat(struct placement *placement, const struct event_group *counter, int kind)
{
	const struct code *codes[GROUP_MAX];
	size_t count = 0;

	for (unsigned i = 0; i < counter->size; i++)
		if ((counter->members[i].codes[kind].allowed &
			placement->usable) != 0)
			codes[count++] = &counter->members[i].codes[kind];
	return (place_add(placement, codes, count));
}

static bool
fits(const struct event_group *new, const struct event_group *running, int cpu,
    int kind)
{
	struct placement placement;
	struct event_group *pin;

	place_init(&placement, x86_host()->core_types[kind].counters);
	for (pin = event_group_next(NULL); pin != NULL;
	     pin = event_group_next(pin))
		if (meets(pin, running, cpu))
			(void)seat(&placement, pin, kind);
	if (seat(&placement, new, kind))
		return (true);
	for (pin = event_group_next(NULL); pin != NULL;
	     pin = event_group_next(pin))
		if (meets(pin, running, cpu))
			event_group_mark_conflict(pin);
	return (false);
}

/* A pin on a whole CPU has to fit whatever target runs there. */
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
perf_pins_check(const struct instance *instance, struct fault *fault)
{
	const struct x86_pmu *pmu = x86_host();
	const struct event_group *new = instance->group;

	for (int kind = 0; is_pinned(new) && kind < pmu->core_type_count;
	     kind++)
		CPUS_FOREACH(cpu, &pmu->core_types[kind].cpus)
			if ((new->tasks != NULL || cpu == instance->cpu) &&
			    !always_fits(new, cpu, kind))
				return (fail(
				    fault, FAULT_BUSY, PINNED_DO_NOT_FIT, cpu));
	return (0);
}
