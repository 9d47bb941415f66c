/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_BASE_STATS_H
#define PMCCTL_BASE_STATS_H

#include <stdbool.h>

/* Starts zeroed.  A long double holds any 64-bit count exactly. */
struct stats {
	long count;
	long double mean;
	long double squares; /* of the deviations from the mean, summed */
};

void stats_add(struct stats *, long double);

/* The sample's standard deviation over its mean; 0 if that has no meaning. */
double stats_spread(const struct stats *);

/*
 * Returns the value that Student's t exceeds with that probability.  The
 * degrees of freedom are at least 1, and need not be whole.
 */
double stats_student(double tail, double freedom);

/*
 * Half the width of Welch's 95% interval for the difference of the means.
 * False unless both have two values or more.
 */
bool stats_margin(const struct stats *, const struct stats *, double *margin);

#endif
