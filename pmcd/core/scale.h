/* SPDX-License-Identifier: BSD-2-Clause */

/* Estimates a count that the kernel multiplexes. */

#ifndef PMCD_CORE_SCALE_H
#define PMCD_CORE_SCALE_H

#include <stdbool.h>
#include <stdint.h>

#include "core/count.h"

/* This starts zeroed. */
struct scale {
	struct raw_count start; /* the totals when the open span began */
	struct raw_count last;	/* the last span that closed */
	unsigned spans;		/* how many have closed, up to a limit */
	double filled;		/* counts filled in over the closed spans */
	double variance;	/* of filled */
	double spread;		/* recent variance of the rate */
};

/*
 * Updates a count from the kernel's new totals.  Returns true if that closed a
 * span in which the event never left its counter.
 */
bool scale_update(
    struct scale *, struct count *, struct raw_count, uint64_t rotation_ns);

#endif
