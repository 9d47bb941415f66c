/* SPDX-License-Identifier: BSD-2-Clause */

/* Estimates a count that the kernel multiplexes. */

#ifndef PMCD_CORE_SCALE_H
#define PMCD_CORE_SCALE_H

#include <stdbool.h>
#include <stdint.h>

#include "core/count.h"

/* The kernel moves on by one group at each tick. */
struct rotation {
	uint64_t tick_ns;
	unsigned groups; /* pmcd's own that may be taking turns */
};

/* This starts zeroed. */
struct scale {
	struct raw_count start; /* the totals when the open span began */
	struct raw_count last;	/* the last span that closed */
	unsigned spans;		/* how many have closed, up to a limit */
	double filled;		/* counts filled in over the closed spans */
	double variance;	/* of filled */
	double spread;		/* recent variance of the rate */
};

/* Returns the length of a span, which is how often the counts should be read.
 */
uint64_t scale_span_ns(struct rotation);

/*
 * Updates a count from the kernel's new totals.  Returns true if that closed a
 * span in which the event never left its counter.
 */
bool scale_update(
    struct scale *, struct count *, struct raw_count, struct rotation);

#endif
