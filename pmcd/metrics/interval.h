/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Arithmetic on values that are known only within bounds.  If each operand's
 * true value lies within its bounds, so does the result's, however their errors
 * are related.
 */

#ifndef PMCD_METRICS_INTERVAL_H
#define PMCD_METRICS_INTERVAL_H

#include <stdbool.h>

/* low <= value <= high.  A bound that is not known is infinite. */
struct interval {
	double value, low, high;
};

enum operation {
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_RATIO, /* a division that gives 0 if the divisor is 0 */
	OP_MIN,
	OP_MAX,
	OP_GREATER, /* this and the next four give 0 or 1 */
	OP_AT_LEAST,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_IF /* the first operand if the third is not 0, or else the second */
};

/*
 * Only OP_IF reads the third operand.  A result that does not exist, or is too
 * large, has the value NAN, and so has a result that depends on it.  But OP_AND
 * and OP_OR pass over such an operand.
 */
struct interval interval_apply(
    enum operation, struct interval, struct interval, struct interval);

struct interval interval_point(double);

/* Whether the bounds allow a condition to be either true or false. */
bool interval_is_undecided(struct interval);

#endif
