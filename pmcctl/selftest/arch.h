/* SPDX-License-Identifier: BSD-2-Clause */

/* What the self-test needs of the instruction set, and of its kind of PMU. */

#ifndef PMCCTL_SELFTEST_ARCH_H
#define PMCCTL_SELFTEST_ARCH_H

#include <stdbool.h>
#include <stdint.h>

extern const struct selftest_arch {
	/* Runs a loop of two instructions, so many times and at least once. */
	void (*loop)(uint64_t turns);

	/* Whether the CPU says that it has a PMU.  May be NULL. */
	bool (*claims_pmu)(void);

	bool fixed_counts_instructions;

	/* An event that needs a general counter, and its count in each turn. */
	const char *general_event;
	int each_turn;

	/* With a number from 1 to 63 between them, these make another event. */
	const char *filler_head, *filler_tail;
} selftest_arch;

#endif
