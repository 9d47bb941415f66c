/* SPDX-License-Identifier: BSD-2-Clause */

/* Subtracts counts from one that includes them, giving a count that grows. */

#include <sys/param.h>

#include "core/remainder.h"

void
remainder_init(struct remainder *rem, const struct count *whole)
{
	*rem = (struct remainder){ .left = *whole,
		.waited_ns = whole->enabled_ns - whole->running_ns };
}

void
remainder_begin(struct remainder *rem, const struct count *whole)
{
	rem->value_before = whole->value;
	rem->enabled_before = whole->enabled_ns;
	rem->taken.edge = 0;
}

void
remainder_take(
    struct remainder *rem, const struct count *was, const struct count *is)
{
	rem->taken.value += is->value - was->value;
	rem->taken.enabled_ns += is->enabled_ns - was->enabled_ns;
	rem->taken.running_ns += is->running_ns - was->running_ns;
	rem->taken.variance += is->variance - was->variance;
	rem->taken.edge += is->edge;
}

void
remainder_return(struct remainder *rem, uint64_t value)
{
	rem->taken.value -= value;
}

/*
 * Returns the most that a remainder can have grown.  The parts can outgrow the
 * whole, since clocks start and stop at slightly different times, and estimates
 * err.  That excess is written off, or it would hide what is left later.
 */
static uint64_t
most_growth(uint64_t whole, uint64_t left, uint64_t *taken)
{
	int64_t growth = (int64_t)(whole - *taken - left);

	if (growth >= 0)
		return ((uint64_t)growth);
	*taken = whole - left;
	return (0);
}

/*
 * If anything has waited for a counter, the growth is a difference of
 * estimates.  None of it is certain, and it was measured for the same share of
 * the time as the whole.
 */
static void
add_estimated_time(struct count *left, const struct count *whole, uint64_t ns)
{
	double share = (double)whole->running_ns / (double)whole->enabled_ns;

	ns = MAX(ns, 2);
	left->enabled_ns += ns;
	if (whole->running_ns > 0)
		left->running_ns +=
		    MAX(1, MIN(ns - 1, (uint64_t)(share * (double)ns)));
}

void
remainder_end(struct remainder *rem, const struct count *whole)
{
	struct count *taken = &rem->taken, left = *whole;
	uint64_t waited_ns = whole->enabled_ns - whole->running_ns +
	    taken->enabled_ns - taken->running_ns;
	uint64_t before_ns = taken->enabled_ns;
	uint64_t value =
	    most_growth(whole->value, rem->left.value, &taken->value);
	uint64_t ns = most_growth(
	    whole->enabled_ns, rem->left.enabled_ns, &taken->enabled_ns);

	taken->running_ns -= before_ns - taken->enabled_ns;
	ns -= MIN(ns, whole->enabled_ns - rem->enabled_before);
	left.lag = MIN(value, whole->value - rem->value_before);
	left.value = rem->left.value + value - left.lag;
	left.raw = rem->left.raw;
	left.enabled_ns = rem->left.enabled_ns;
	left.running_ns = rem->left.running_ns;
	left.variance += taken->variance;
	left.edge += taken->edge;
	if (waited_ns != rem->waited_ns && whole->enabled_ns > 0) {
		add_estimated_time(&left, whole, ns);
	} else {
		left.raw += value - left.lag;
		left.enabled_ns += ns;
		left.running_ns += ns;
	}
	rem->waited_ns = waited_ns;
	rem->left = left;
}
