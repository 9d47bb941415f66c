/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Puts events on counters.  Adding an event may move the earlier ones, so that
 * it fails only if no assignment at all holds them together; look at where
 * they are after the last has been added.  Fixed counters are preferred.
 *
 * A placement holds no resource and may be copied.  It points to the codes.
 */

#ifndef PMCD_CORE_PLACE_H
#define PMCD_CORE_PLACE_H

#include <stddef.h>

#include "core/encoding.h"

#define PLACE_MAX GROUP_MAX

/* A bipartite matching of items to bits. */
struct matching {
	uint64_t taken;
	uint64_t wants[PLACE_MAX];
	uint8_t bit[PLACE_MAX];	    /* of each item */
	uint8_t item[COUNTERS_MAX]; /* on each bit that is taken */
};

struct placement {
	uint64_t usable;
	uint64_t leaky; /* the counters open to CODE_LEAKS; at first, all */
	uint64_t pairs; /* the even counters that are set aside for pairs */
	size_t count;
	const struct code *codes[PLACE_MAX]; /* in the order of adding */
	struct matching counters;
	size_t value_count;
	const struct code *values[EXTRAS_MAX]; /* one for each distinct extra */
	struct matching extras;
};

/* Starts empty, with a set of counters: those that exist and are not held. */
void place_init(struct placement *, uint64_t usable);

/* Adds all the events of a group, or none.  A lone event is a group of one. */
bool place_add(struct placement *, const struct code *const *, size_t count);

/* Reserves an extra register for an event's value, but no counter. */
bool place_reserve(struct placement *, const struct code *);

/* The counter of the event that was added nth, from 0. */
int place_counter(const struct placement *, size_t n);

/* The extra register of the nth event, or -1. */
int place_extra(const struct placement *, size_t n);

#endif
