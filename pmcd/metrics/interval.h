/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Arithmetic on values that are known only within bounds.  If each operand's
 * true value lies within its bounds, so does the result's, however their errors
 * are related.
 */

#ifndef PMCD_METRICS_INTERVAL_H
#define PMCD_METRICS_INTERVAL_H

/* low <= value <= high.  A bound that is not known is infinite. */
struct interval {
	double value, low, high;
};

typedef struct interval interval_operator(struct interval, struct interval);

/* The divisor's value must not be zero, though its bounds may hold zero. */
interval_operator interval_add, interval_subtract, interval_multiply,
    interval_divide, interval_min, interval_max;

struct interval interval_point(double);

#endif
