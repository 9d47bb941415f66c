/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Says what is on each of the CPUs' own counters, when the module drives them.
 */

#ifndef PMCD_SOURCE_COUNTER_MAP_H
#define PMCD_SOURCE_COUNTER_MAP_H

#include "core/event_group.h"

/* Where one member of a running group is counted, over all its CPUs. */
struct counter_use {
	unsigned slot; /* equal for all that share a counter */
	uint64_t counters;
	uint64_t select; /* the value of the event select register, or 0 */
	bool rotating;
};

/* A counter that pmcd is not using on some CPUs. */
struct unused_counter {
	uint64_t counters; /* its bit */
	const char *state; /* "held", "stolen" or "free" */
	struct cpus cpus;
	uint64_t select; /* what another agent has programmed, or 0 */
};

struct counter_map {
	struct cpus online;
	uint64_t used[CPUS_MAX]; /* by CPU, the counters found so far */
};

/* Returns false if hardware events would not go through the module now. */
bool counter_map_init(struct counter_map *);

/* Whether the module counts that group. */
bool counter_map_covers(const struct group_ref *);

/* The CPUs on which it may be counted. */
const struct cpus *counter_map_cpus(
    const struct counter_map *, const struct group_ref *);

struct counter_use counter_map_find(
    struct counter_map *, const struct group_ref *, unsigned member);

/* Visits the counters that counter_map_find() has not found in use. */
void counter_map_unused(const struct counter_map *,
    void (*visit)(const struct unused_counter *, void *), void *);

#endif
