/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>

#include "source/kmod/demand.h"

void
demand_add(struct demand *demand, const struct unit *units, size_t count)
{
	if (demand->count + count > demand->room) {
		size_t room = 2 * (demand->count + count);
		struct unit *more =
		    reallocarray(demand->units, room, sizeof(*more));

		if (more == NULL) {
			demand->failed = true;
			return;
		}
		demand->units = more;
		demand->room = room;
	}
	for (size_t i = 0; i < count; i++)
		demand->units[demand->count++] = units[i];
}

void
demand_add_running(struct demand *demand, const struct claim_list *claims)
{
	const struct claim *claim;

	LIST_FOREACH(claim, claims, link) {
		const struct instance *instance = claim->instance;
		struct unit unit = claim->unit;

		for (unsigned i = 0; claim->running && i < instance->nuser_refs;
		     i++) {
			unit.user = instance->user_refs[i].user;
			if (instance->user_refs[i].runners > 0)
				demand_add(demand, &unit, 1);
		}
	}
}

void
unit_describe(const struct unit *unit, int kind, struct sched_group *group)
{
	group->pinned = unit->pinned;
	group->size = 0;
	for (unsigned i = 0; i < unit->size; i++)
		if (unit->slots[i]->encoding.codes[kind].valid)
			group->events[group->size++] =
			    (uint16_t)unit->slots[i]->number;
}

int
unit_compare(const struct unit *a, const struct unit *b)
{
	if (a->pinned != b->pinned)
		return (a->pinned ? -1 : 1);
	for (unsigned i = 0; i < a->size && i < b->size; i++)
		if (a->slots[i] != b->slots[i])
			return (
			    a->slots[i]->number < b->slots[i]->number ? -1 : 1);
	return ((int)a->size - (int)b->size);
}

static int
compare_units(const void *left, const void *right)
{
	const struct unit *a = left, *b = right;
	int order = unit_compare(a, b);

	if (order == 0)
		order = (a->tuning > b->tuning) - (a->tuning < b->tuning);
	return (order != 0 ? order : (a->user > b->user) - (a->user < b->user));
}

int
demand_finish(struct demand *demand, struct fault *fault)
{
	size_t kept = 0;

	if (demand->failed)
		return (fail_memory(fault));
	if (demand->count > 0)
		qsort(demand->units, demand->count, sizeof(*demand->units),
		    compare_units);
	for (size_t i = 0; i < demand->count; i++)
		if (kept == 0 ||
		    compare_units(
			&demand->units[kept - 1], &demand->units[i]) != 0)
			demand->units[kept++] = demand->units[i];
	demand->count = kept;
	return (0);
}

uint32_t
demand_modes(const struct demand *demand)
{
	uint32_t flags = 0;

	for (size_t i = 0; i < demand->count; i++)
		for (unsigned m = 0; m < demand->units[i].size; m++)
			flags |= demand->units[i].slots[m]->encoding.flags;
	return (flags & ENC_MODES);
}

bool
demand_equal(const struct demand *a, const struct demand *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++)
		if (compare_units(&a->units[i], &b->units[i]) != 0)
			return (false);
	return (a->count == b->count);
}

void
demand_free(struct demand *demand)
{
	free(demand->units);
	*demand = (struct demand){ 0 };
}
