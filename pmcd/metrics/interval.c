/* SPDX-License-Identifier: BSD-2-Clause */

/* Carries the bounds of estimates through arithmetic. */

#include <math.h>

#include "metrics/interval.h"

struct interval
interval_point(double value)
{
	return ((struct interval){ value, value, value });
}

bool
interval_is_undecided(struct interval a)
{
	return (a.low <= 0 && a.high >= 0 && a.low < a.high);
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

static struct interval
multiply(struct interval a, struct interval b)
{
	const double corners[] = { a.low * b.low, a.low * b.high,
		a.high * b.low, a.high * b.high };

	return (enclose(a.value * b.value, corners));
}

static struct interval
divide(struct interval a, struct interval b, double by_zero)
{
	/* A bound of zero is approached from the side that the value is on. */
	double low = copysign(b.low, b.value), high = copysign(b.high, b.value);
	const double corners[] = { a.low / low, a.low / high, a.high / low,
		a.high / high };
	double value = b.value != 0 ? a.value / b.value : by_zero;
	struct interval result = enclose(value, corners);

	if (b.low == 0 && b.high == 0)
		return (interval_point(by_zero));
	if (b.low < 0 && b.high > 0)
		return ((struct interval){ value, -INFINITY, INFINITY });
	if (b.low == 0 || b.high == 0) {
		result.low = fmin(result.low, by_zero);
		result.high = fmax(result.high, by_zero);
	}
	return (result);
}

static struct interval
truth_of(struct interval a)
{
	if (interval_is_undecided(a))
		return ((struct interval){ a.value != 0, 0, 1 });
	return (interval_point(a.value != 0));
}

static struct interval
negation(struct interval a)
{
	a = truth_of(a);
	return ((struct interval){ 1 - a.value, 1 - a.high, 1 - a.low });
}

static struct interval
each_bound(double (*pick)(double, double), struct interval a, struct interval b)
{
	return ((struct interval){
	    pick(a.value, b.value), pick(a.low, b.low), pick(a.high, b.high) });
}

static struct interval
combine(double (*pick)(double, double), struct interval a, struct interval b)
{
	if (isnan(a.value) && isnan(b.value))
		return (a);
	return (each_bound(pick, truth_of(isnan(a.value) ? b : a),
	    truth_of(isnan(b.value) ? a : b)));
}

static struct interval
choose(struct interval a, struct interval b, struct interval condition)
{
	struct interval result = condition.value != 0 ? a : b;

	if (isnan(condition.value))
		return (condition);
	if (interval_is_undecided(condition)) {
		result.low = fmin(a.low, b.low);
		result.high = fmax(a.high, b.high);
	}
	return (result);
}

static struct interval
calculate(enum operation operation, struct interval a, struct interval b)
{
	switch (operation) {
	case OP_ADD:
		return ((struct interval){
		    a.value + b.value, a.low + b.low, a.high + b.high });
	case OP_SUBTRACT:
		return ((struct interval){
		    a.value - b.value, a.low - b.high, a.high - b.low });
	case OP_MULTIPLY:
		return (multiply(a, b));
	case OP_DIVIDE:
		return (divide(a, b, NAN));
	case OP_RATIO:
		return (divide(a, b, 0));
	case OP_MIN:
		return (each_bound(fmin, a, b));
	case OP_MAX:
		return (each_bound(fmax, a, b));
	case OP_XOR:
		return (choose(negation(b), truth_of(b), a));
	case OP_GREATER:
		return ((struct interval){
		    a.value > b.value, a.low > b.high, a.high > b.low });
	default:
		return ((struct interval){
		    a.value >= b.value, a.low >= b.high, a.high >= b.low });
	}
}

struct interval
interval_apply(enum operation operation, struct interval a, struct interval b,
    struct interval c)
{
	struct interval result = interval_point(NAN);

	if (operation == OP_IF)
		result = choose(a, b, c);
	else if (operation == OP_AND || operation == OP_OR)
		result = combine(operation == OP_AND ? fmin : fmax, a, b);
	else if (!isnan(a.value) && !isnan(b.value))
		result = calculate(operation, a, b);
	return (isfinite(result.value) ? result : interval_point(NAN));
}
