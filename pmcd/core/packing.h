/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Plans packs.  A pack is several event groups that are given to the kernel as
 * one.  The kernel rotates by one group at each tick, so it swaps all the
 * counters at once if each pack fills them, and no event waits for long.
 */

#ifndef PMCD_CORE_PACKING_H
#define PMCD_CORE_PACKING_H

#include "core/place.h"

#define PACK_NONE (-1)

/* An event group, which is never divided. */
struct pack_item {
	const struct encoding *members;
	unsigned size;
	int pack; /* from 0, or PACK_NONE */
};

/* The counters, with the events that are always on them already placed. */
struct pack_space {
	unsigned core_types; /* a pack must fit on each of these */
	struct placement placements[CORE_TYPES_MAX];
};

/* Adds a group's events, or if they do not fit leaves the space as it was. */
bool pack_space_add(
    struct pack_space *, const struct encoding *, unsigned size);

/* Whether the items can all be on the counters at once. */
bool packing_fits(
    const struct pack_space *, const struct pack_item *, size_t count);

/*
 * Gives a pack to each item that fits in the space, moving as few as it can
 * from the packs that they have, whose numbers must be below the count.  With
 * one_group, no pack gets more than one item of several events.  Returns -1 if
 * memory ran out.
 */
int packing_plan(const struct pack_space *, struct pack_item *, size_t count,
    bool one_group);

/*
 * The kernel's rotation is regular, and so can fall into step with a periodic
 * program.  It is therefore put back by one tick now and then.  Returns the
 * time until the next such shift.
 */
uint64_t packing_shift_delay(uint64_t span_ns, uint64_t *seed);

#endif
