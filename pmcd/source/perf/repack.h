/* SPDX-License-Identifier: BSD-2-Clause */

/* Carries out a plan for the packs of one set of instances. */

#ifndef PMCD_SOURCE_PERF_REPACK_H
#define PMCD_SOURCE_PERF_REPACK_H

#include "core/packing.h"
#include "source/perf/instance.h"

struct repack {
	struct pack_item *items; /* the plan is written here */
	size_t count;
	bool rotates; /* the items do not all fit at once */

	struct perf_instance **instances; /* of the items */
	struct planned_pack {
		struct pack *pack;	     /* on a CPU, once it is open */
		struct perf_instance *first; /* on tasks, its leader */
		unsigned items;
	} * packs;
	size_t npacks; /* that were open at the beginning */
};

/* Makes room for so many instances.  If that fails, none becomes an item. */
void repack_begin(struct repack *, size_t count);

/*
 * Makes an item of an instance that runs on a CPU, or is new on tasks.  One
 * that has stopped leaves its pack.
 */
void repack_add(struct repack *, struct perf_instance *);

/*
 * A plan that moves no running item, and fills packs with those that are just
 * starting, up to so many events each.
 */
void repack_gather(struct repack *, unsigned limit);

/* Moves the instances to their packs, and starts those on a CPU. */
void repack_finish(struct repack *);

/* Lets each instance of a pack on tasks, given its leader, count on its own. */
void repack_dissolve(struct perf_instance *);

#endif
