/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Gathers, for counters.list, where the module counts each event and which
 * counters are free.
 */

#include "os/machine.h"
#include "source/backend.h"
#include "source/counter_map.h"
#include "source/kmod/kmod.h"

bool
counter_map_init(struct counter_map *map)
{
	struct fault why;

	*map = (struct counter_map){ 0 };
	return (backend_prefers_module(&why) &&
	    machine_online(&map->online, &why) == 0);
}

bool
counter_map_covers(const struct group_ref *ref)
{
	return (ref != NULL && ref->group->source == &kmod_source);
}

const struct cpus *
counter_map_cpus(const struct counter_map *map, const struct group_ref *ref)
{
	return (ref->group->tasks != NULL ? &map->online : ref->cpus);
}

struct counter_use
counter_map_find(
    struct counter_map *map, const struct group_ref *ref, unsigned member)
{
	const struct event_group *group = ref->group;
	struct kmod_assignment one = { 0 };
	struct counter_use all = { 0 };

	if (group->tasks != NULL)
		one = kmod_assignment(group->instances[0], member);
	CPUS_FOREACH(cpu, counter_map_cpus(map, ref)) {
		if (group->tasks == NULL)
			one = kmod_assignment(group->instances[cpu], member);
		map->used[cpu] |= one.counters;
		all.slot = one.slot;
		all.counters |= one.counters;
		all.rotating |= one.rotating;
		if (all.select == 0)
			all.select = one.select;
	}
	return (all);
}

static void
visit_counter(const struct counter_map *map, int counter,
    void (*visit)(const struct unused_counter *, void *), void *arg)
{
	uint64_t bit = COUNTER_BIT(counter);
	struct unused_counter states[] = { { .state = "held" },
		{ .state = "stolen" }, { .state = "free" } };

	CPUS_FOREACH(cpu, &map->online) {
		struct kmod_capabilities has = kmod_capabilities(cpu);

		if ((has.held & bit) != 0)
			cpus_add(&states[0].cpus, cpu);
		else if ((has.stolen & bit) != 0)
			cpus_add(&states[1].cpus, cpu);
		else if ((has.counters & ~map->used[cpu] & bit) != 0)
			cpus_add(&states[2].cpus, cpu);
	}
	for (int i = 0; i < 3; i++) {
		int cpu = cpus_next(&states[i].cpus, 0);

		if (cpu == -1)
			continue;
		states[i].counters = bit;
		states[i].select = i < 2 ? kmod_read_select(cpu, counter) : 0;
		visit(&states[i], arg);
	}
}

void
counter_map_unused(const struct counter_map *map,
    void (*visit)(const struct unused_counter *, void *), void *arg)
{
	struct fault ignored;

	if (kmod_inspect(&ignored) == -1)
		return;
	for (int counter = 0; counter < COUNTERS_MAX; counter++)
		visit_counter(map, counter, visit, arg);
	kmod_relax();
}
