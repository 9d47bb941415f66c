/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * CPUs that have the same counters and the same requests form a CPU group,
 * which one table serves.  A context has a table for each CPU group, which
 * holds those CPUs' events as well as its own.
 */

#ifndef PMCD_SOURCE_KMOD_BINDINGS_H
#define PMCD_SOURCE_KMOD_BINDINGS_H

#include "source/kmod/tables.h"

/* The tables in force, for the CPUs themselves or for a context. */
struct bindings {
	struct binding {
		struct cpus cpus;
		struct table *table; /* NULL if nothing is counted there */
	} * list;
	size_t count;
};

/* Finds the counters that a CPU can offer, given all the slots in use. */
void constraints_of_cpu(int cpu, struct constraints *);

/* Sorts the CPUs into groups anew, given each one's requests. */
int cpu_groups_build(const struct request_list[CPUS_MAX], struct fault *);

/* Whether the slots in use have changed any CPU group's constraints. */
bool cpu_groups_are_stale(void);
void cpu_groups_clear(void);

/* Binds tables for a context's own groups, or with 0 and NULL for the CPUs. */
int bindings_update(struct bindings *, uint32_t context,
    const struct group_list *own, struct fault *);

/* Adds where the tables count a slot, on one CPU or with -1 on all. */
void bindings_describe(
    const struct bindings *, int cpu, struct kmod_assignment *);

void bindings_free(struct bindings *);

#endif
