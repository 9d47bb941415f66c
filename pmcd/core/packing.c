/* SPDX-License-Identifier: BSD-2-Clause */

/* Divides event groups into packs that fill the counters. */

#include <assert.h>
#include <stdlib.h>

#include "core/packing.h"
#include "core/random.h"

/* The time between shifts of the rotation, in spans. */
#define SHIFT_DELAY_MIN 3.5
#define SHIFT_DELAY_MAX 4.5

struct bin {
	struct pack_space space;
	unsigned items;
	bool has_group; /* an item of several events */
};

struct planner {
	const struct pack_space *empty;
	int vacant_min; /* general counters that a pack leaves to others */
	bool one_group;
	struct bin *bins;
	int nbins;
};

/* If only perf knows an event's constraints, any general counter is assumed. */
static const struct code *
code_to_place(const struct code *code)
{
	static const struct code any = { .allowed = COUNTERS_GENERAL };

	return (code->allowed != 0 ? code : &any);
}

static bool
has_type(const struct pack_space *space, int type)
{
	return ((space->core_types >> type & 1) != 0);
}

bool
pack_space_add(
    struct pack_space *space, const struct encoding *members, unsigned size)
{
	struct pack_space trial = *space;

	for (int type = 0; type < CORE_TYPES_MAX; type++) {
		const struct code *codes[GROUP_MAX];
		size_t count = 0;

		if (!has_type(space, type))
			continue;
		for (unsigned i = 0; i < size; i++)
			if (members[i].codes[type].valid)
				codes[count++] =
				    code_to_place(&members[i].codes[type]);
		if (!place_add(&trial.placements[type], codes, count))
			return (false);
	}
	*space = trial;
	return (true);
}

bool
packing_fits(
    const struct pack_space *empty, const struct pack_item *items, size_t count)
{
	struct pack_space space = *empty;

	for (size_t i = 0; i < count; i++)
		if (!pack_space_add(&space, items[i].members, items[i].size))
			return (false);
	return (true);
}

/* Returns how many general counters are free, on the core type with fewest. */
static int
vacant_counters(const struct pack_space *space)
{
	int least = COUNTER_FIXED;

	for (int type = 0; type < CORE_TYPES_MAX; type++) {
		const struct placement *p = &space->placements[type];
		int vacant = __builtin_popcountll(p->usable & COUNTERS_GENERAL &
		    ~(p->counters.taken | p->pairs << 1));

		if (has_type(space, type) && vacant < least)
			least = vacant;
	}
	return (least);
}

static int
counters_needed(const struct pack_space *empty, const struct pack_item *item)
{
	struct pack_space space = *empty;

	if (!pack_space_add(&space, item->members, item->size))
		return (0);
	return (vacant_counters(empty) - vacant_counters(&space));
}

/*
 * Returns how many general counters a pack should take.  Full packs are not
 * always best: five loose events on four counters each miss one tick in five,
 * but in two packs every second tick.  The cost is that of core/estimate.c,
 * where a gap's variance grows with the square of its length.
 */
static int
best_width(int counters, int needed)
{
	double least = 0;
	int best = counters;

	for (int width = counters; width > 0 && needed > counters; width--) {
		int packs = (needed + width - 1) / width;
		int gap = packs - counters / width;
		double cost = (double)gap * (gap + 1) / packs;

		if (width == counters || cost < least) {
			least = cost;
			best = width;
		}
	}
	return (best);
}

static bool
may_use_fixed(const struct pack_item *item)
{
	uint64_t allowed = 0;

	for (int type = 0; type < CORE_TYPES_MAX; type++)
		allowed |= item->members[0].codes[type].allowed;
	return ((allowed & COUNTERS_FIXED) != 0);
}

/* A pack's first item may be of any width. */
static bool
try_bin(struct planner *planner, int b, struct pack_item *item)
{
	struct bin *bin = &planner->bins[b];
	struct pack_space trial;

	if (bin->items > 0 &&
	    ((planner->one_group && bin->has_group && item->size > 1) ||
		(vacant_counters(&bin->space) <= planner->vacant_min &&
		    !may_use_fixed(item))))
		return (false);
	trial = bin->items > 0 ? bin->space : *planner->empty;
	if (!pack_space_add(&trial, item->members, item->size) ||
	    (bin->items > 0 && vacant_counters(&trial) < planner->vacant_min))
		return (false);
	bin->space = trial;
	bin->items++;
	bin->has_group |= item->size > 1;
	item->pack = b;
	if (b >= planner->nbins)
		planner->nbins = b + 1;
	return (true);
}

static bool
first_fit(struct planner *planner, int nbins, struct pack_item *item)
{
	for (int b = 0; b < nbins; b++)
		if (try_bin(planner, b, item))
			return (true);
	return (false);
}

/* Empties the last packs into the room that the earlier ones have. */
static void
compact(struct planner *planner, struct pack_item *items, size_t count)
{
	for (int last = planner->nbins - 1; last > 0; last--)
		for (size_t i = 0; i < count; i++)
			if (items[i].pack == last &&
			    !first_fit(planner, last, &items[i]))
				return;
}

int
packing_plan(const struct pack_space *empty, struct pack_item *items,
    size_t count, bool one_group)
{
	struct planner planner = { .empty = empty,
		.one_group = one_group,
		.bins = calloc(count + 1, sizeof(struct bin)) };
	int counters = vacant_counters(empty), needed = 0;

	if (planner.bins == NULL)
		return (-1);
	for (size_t i = 0; i < count; i++)
		needed += counters_needed(empty, &items[i]);
	planner.vacant_min = counters - best_width(counters, needed);
	for (size_t i = 0; i < count; i++) {
		assert(items[i].pack < (int)count);
		if (items[i].pack != PACK_NONE &&
		    !try_bin(&planner, items[i].pack, &items[i]))
			items[i].pack = PACK_NONE;
	}
	/* Groups go first, so that single events can fill what they leave. */
	for (int singles = 0; singles < 2; singles++)
		for (size_t i = 0; i < count; i++)
			if (items[i].pack == PACK_NONE &&
			    (items[i].size == 1) == singles)
				first_fit(
				    &planner, planner.nbins + 1, &items[i]);
	compact(&planner, items, count);
	free(planner.bins);
	return (0);
}

uint64_t
packing_shift_delay(uint64_t span_ns, uint64_t *seed)
{
	return ((uint64_t)((double)span_ns *
	    (SHIFT_DELAY_MIN +
		(SHIFT_DELAY_MAX - SHIFT_DELAY_MIN) * random_unit(seed))));
}
