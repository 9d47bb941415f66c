/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The evidence that an instance has been counting.  A row is exact only on this
 * evidence, so a source that says nothing, a counter that was opened again, and
 * a cause that nobody foresaw all make a row partial.
 *
 * Each time that a source reads an instance, it confirms the coverage if it has
 * checked that all of the instance's part of the target is on a running
 * counter.  If there may have been an interruption, it breaks the coverage
 * first.
 */

#ifndef PMCD_CORE_COVERAGE_H
#define PMCD_CORE_COVERAGE_H

#include <stdint.h>

#define GAP_NEW_CPU "a CPU came online, and was not counted at first"

/* It starts zeroed, which is no evidence. */
struct coverage {
	uint64_t since;	       /* when the unbroken run began; 0 for none */
	uint64_t confirmed_in; /* a generation */
	const char *cause;     /* of the last break; static */
};

void coverage_confirm(struct coverage *);
void coverage_break(struct coverage *, const char *cause);

/* The present, on a clock that only orders the beginnings of runs. */
uint64_t coverage_now(void);

/*
 * Returns NULL if the evidence shows counting without a break from that time up
 * to this generation's read.  Otherwise it returns why it does not.
 */
const char *coverage_doubt(const struct coverage *, uint64_t from);

#endif
