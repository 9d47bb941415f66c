/* SPDX-License-Identifier: BSD-2-Clause */

/* Carries the bounds of estimates through arithmetic. */

#include <math.h>

#include "metrics/interval.h"

struct interval
interval_point(double value)
{
	return ((struct interval){ value, value, value });
}

struct interval
interval_add(struct interval a, struct interval b)
{
	return ((struct interval){
	    a.value + b.value, a.low + b.low, a.high + b.high });
}

struct interval
interval_subtract(struct interval a, struct interval b)
{
	return ((struct interval){
	    a.value - b.value, a.low - b.high, a.high - b.low });
}

/*
 * The extremes of a product or quotient are among the four combinations of
 * bounds.  One that is NaN, as 0 * infinity is, adds nothing to the other
 * three, and fmin() and fmax() skip it.
 */
static struct interval
enclose(double value, const double corners[4])
{
	struct interval result = interval_point(value);

	for (int i = 0; i < 4; i++) {
		result.low = fmin(result.low, corners[i]);
		result.high = fmax(result.high, corners[i]);
	}
	return (result);
}

struct interval
interval_multiply(struct interval a, struct interval b)
{
	const double corners[] = { a.low * b.low, a.low * b.high,
		a.high * b.low, a.high * b.high };

	return (enclose(a.value * b.value, corners));
}

struct interval
interval_divide(struct interval a, struct interval b)
{
	/* A bound of zero is approached from the side that the value is on. */
	double low = copysign(b.low, b.value), high = copysign(b.high, b.value);
	const double corners[] = { a.low / low, a.low / high, a.high / low,
		a.high / high };

	if (b.low < 0 && b.high > 0)
		return ((struct interval){
		    a.value / b.value, -INFINITY, INFINITY });
	return (enclose(a.value / b.value, corners));
}

struct interval
interval_min(struct interval a, struct interval b)
{
	return ((struct interval){
	    fmin(a.value, b.value), fmin(a.low, b.low), fmin(a.high, b.high) });
}

struct interval
interval_max(struct interval a, struct interval b)
{
	return ((struct interval){
	    fmax(a.value, b.value), fmax(a.low, b.low), fmax(a.high, b.high) });
}
