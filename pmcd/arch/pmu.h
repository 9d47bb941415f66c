/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What the sources and the resolvers need to know of the CPU's own PMU.  x86/
 * and arm64/ each implement this, and exactly one of the two is linked.  The
 * names of its events are the business of events/arch.h.
 */

#ifndef PMCD_ARCH_PMU_H
#define PMCD_ARCH_PMU_H

#include "core/cpus.h"
#include "core/encoding.h"
#include "core/record.h"

/* A hybrid or big.LITTLE machine has several, and its biggest cores first. */
struct core_type {
	const char *name; /* of its PMU */
	const struct cpus *cpus;
	uint64_t counters; /* those that exist; see core/encoding.h */
	uint64_t unsafe;   /* those that an erratum rules out */
};

extern const struct arch {
	/* Identifies the PMU.  This must come before all the rest. */
	void (*detect)(const struct cpus *online);

	/* With no PMU there is one core type, which has no counters. */
	int (*core_type_count)(void);
	struct core_type (*core_type)(int);

	/* Whether one of the kernel's PMUs, by its name in sysfs, is a core's.
	 */
	bool (*is_core_pmu)(const char *);

	/* Returns the nth name that type 0's PMU may have in sysfs, or NULL. */
	const char *(*kernel_pmu)(size_t n);

	/* Whether an event can be in no group but its own.  May be NULL. */
	bool (*stands_alone)(const struct code *);

	/*
	 * Changes a code into one that opens by itself if the event can be
	 * counted at all, and returns any period that it needs.  May be NULL.
	 */
	uint64_t (*make_trial)(struct code *);

	/*
	 * Whether a group is too large for a core type's counters, although
	 * the kernel opens it.  May be NULL.
	 */
	bool (*overflows)(
	    const struct encoding *, unsigned size, int core_type);

	bool watches_reads; /* a breakpoint can leave out writes */

	/* Sets of registers, as perf_event_attr takes them. */
	uint64_t user_registers, stack_pointer;

	/* Sets all of a copy but its stack, from a word for each register. */
	void (*decode_registers)(
	    const uint64_t *words, bool is_64_bit, struct stack_copy *);

	/*
	 * Adds the details in the raw data of a sample whose code is IBS's.
	 * Returns false for a sample that is to be dropped.  May be NULL.
	 */
	bool (*decode_raw)(const void *, size_t size, struct record *);
} arch;

#endif
