/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * CPUs that have the same counters and the same demand form a class, which one
 * table serves.  A cohort has a table for each class, holding that class's
 * events as well as its own.
 */

#ifndef PMCD_SOURCE_KMOD_LAYOUT_H
#define PMCD_SOURCE_KMOD_LAYOUT_H

#include "source/kmod/plan.h"

/* The plans in force, for the CPUs themselves or for a cohort. */
struct bindings {
	struct binding {
		struct cpus cpus;
		struct plan *plan; /* NULL if nothing is wanted there */
	} * list;
	size_t count;
};

/* The counters that a CPU has to offer, given all the events that are live. */
void layout_ground(int cpu, struct ground *);

/* Sorts the CPUs into classes anew, given each one's claims. */
int layout_classify(const struct claim_list[CPUS_MAX], struct fault *);

/* Whether the live events have changed what the classes have to offer. */
bool layout_is_stale(void);

/* Fits a context's tables, or with 0 the CPUs' own, to the classes. */
int layout_bind(uint32_t context, struct bindings *, const struct demand *own,
    struct fault *);

/* Adds where these bindings count a slot, on one CPU or with -1 on all. */
void layout_seat(const struct bindings *, int cpu, struct kmod_assignment *);

void layout_forget(struct bindings *);
void layout_clear(void);

#endif
