/* SPDX-License-Identifier: BSD-2-Clause */

/* Gives neutral code an arm64 PMU's names, and its limits on groups and
 * samples. */

#include <stdio.h>
#include <string.h>

#include "arm64/pmu.h"
#include "core/packing.h"
#include "events/arch.h"

/* The minimum prevents interrupt storms. */
#define PERIOD_MIN 1000
#define PERIOD_MAX ((UINT64_C(1) << 47) - 1)

struct arch_pmu
arch_host_pmu(void)
{
	const struct arm64_pmu *pmu = arm64_host();
	struct arch_pmu names = { .name = pmu->core_types[0].part->name,
		.title = pmu->title,
		.slots = pmu->core_types[0].slots };

	strlcpy(names.id, pmu->id, sizeof(names.id));
	return (names);
}

int
arch_find_pmu(const char *name, struct arch_pmu *found, struct fault *fault)
{
	uint64_t midr = 0;
	const struct arm64_part *part = syntax_number(name, &midr) ?
	    arm64_find_part((uint32_t)midr) :
	    arm64_part_named(name);

	if (part == NULL)
		return (fail(fault, FAULT_PARAMS,
		    "unknown PMU \"%.40s\"; this CPU's is %s", name,
		    arch_host_pmu().name));
	*found = (struct arch_pmu){ .name = part->name, .title = part->title };
	snprintf(found->id, sizeof(found->id), "0x%08x",
	    midr != 0 ? (uint32_t)midr : part->midr);
	return (0);
}

bool
arch_is_foreign_pmu(const char *name)
{
	return (!arch_name_is_arm(name));
}

/* The core_id is the type's place in the CPU's name, from 1. */
int
arch_find_core_type(uint32_t core_id, const char **name)
{
	if (core_id > (uint32_t)arm64_host()->core_type_count)
		return (-1);
	if (name != NULL)
		*name = arch_hybrid_pmu((int)core_id - 1);
	return ((int)core_id - 1);
}

const char *
arch_hybrid_pmu(int core_type)
{
	return (arm64_host()->core_types[core_type].name);
}

bool
arch_group_fits(const struct event_list *list)
{
	const struct arm64_pmu *pmu = arm64_host();
	struct pack_space space = { .core_types =
					(1U << pmu->core_type_count) - 1 };

	for (int type = 0; type < pmu->core_type_count; type++)
		place_init(
		    &space.placements[type], pmu->core_types[type].counters);
	for (size_t i = 0; i < list->count && pmu->present; i++)
		if (list->specs[i].encoding.class == EVENT_CORE &&
		    list->specs[i].unsupported == NULL &&
		    !pack_space_add(&space, &list->specs[i].encoding, 1))
			return (false);
	return (true);
}

/* No event here needs a certain leader. */
int
arch_lead_group(struct event_list *list, size_t first, struct fault *fault)
{
	(void)list, (void)first, (void)fault;
	return (0);
}

int
arch_lead_events(struct event_list *list, size_t first, struct fault *fault)
{
	return (arch_lead_group(list, first, fault));
}

/* Arm's hardware that only samples, SPE, writes a trace and not records. */
int
arch_resolve_sampling(
    const struct query *query, struct event_list *list, struct fault *fault)
{
	(void)query, (void)list, (void)fault;
	return (0);
}

void
arch_list_sampling(event_visitor *visit, void *argument)
{
	(void)visit, (void)argument;
}

const char *
arch_precision_obstacle(void)
{
	return ("an Arm core's counters take no precise samples; drop :p");
}

struct periods
arch_periods(const struct code *code)
{
	bool common =
	    code->select == ARM64_CYCLES || code->select == ARM64_INSTRUCTIONS;

	return ((struct periods){
	    common ? PERIOD_COMMON : PERIOD_RARE, PERIOD_MIN, PERIOD_MAX, 1 });
}
