/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_TRACE_TSC_CLOCK_H
#define PMCCTL_TRACE_TSC_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

struct clock_pair {
	uint64_t ticks, ns;
};

struct tsc_clock {
	bool by_tsc;
	struct clock_pair first, last;
	double ns_per_tick;
};

void tsc_clock_start(struct tsc_clock *);

/* To be called often: conversions are best for times near the last call. */
void tsc_clock_update(struct tsc_clock *);

/*
 * Returns the fewest ticks that the clock may show for a length of time: 0 if
 * that is below its resolution.  It may wait a millisecond.
 */
uint64_t tsc_clock_least_ticks(struct tsc_clock *, int64_t ns);

static inline uint64_t
tsc_clock_ns(const struct tsc_clock *clock, uint64_t ticks)
{
	double ns =
	    (double)(int64_t)(ticks - clock->last.ticks) * clock->ns_per_tick;

	return (ns > -0x1p62 && ns < 0x1p62 ?
		clock->last.ns + (uint64_t)(int64_t)ns :
		clock->last.ns);
}

#endif
