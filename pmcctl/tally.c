/* SPDX-License-Identifier: BSD-2-Clause */

#include <math.h>

#include "pmcctl/tally.h"

#define NORMAL_975 1.959963984540054
#define SIMPSON_STEPS 512
#define NEWTON_STEPS 10 /* enough at one degree of freedom, the slowest */

/* Welford's method, which does not cancel when the spread is tiny. */
void
tally_add(struct tally *tally, long double value)
{
	long double step = value - tally->mean;

	tally->count++;
	tally->mean += step / tally->count;
	tally->squares += step * (value - tally->mean);
}

static double
variance(const struct tally *tally)
{
	return ((double)(tally->squares / (tally->count - 1)));
}

double
tally_spread(const struct tally *tally)
{
	if (tally->count < 2 || tally->mean <= 0)
		return (0);
	return (sqrt(variance(tally)) / (double)tally->mean);
}

static double
student_density(double t, double freedom)
{
	return (exp(lgamma((freedom + 1) / 2) - lgamma(freedom / 2) -
		    (freedom + 1) / 2 * log1p(t * t / freedom)) /
	    sqrt(freedom * M_PI));
}

/* The probability between 0 and t, by Simpson's rule. */
static double
student_area(double t, double freedom)
{
	double step = t / SIMPSON_STEPS;
	double sum = student_density(0, freedom) + student_density(t, freedom);

	for (int i = 1; i < SIMPSON_STEPS; i++)
		sum +=
		    (i % 2 == 1 ? 4 : 2) * student_density(i * step, freedom);
	return (sum * step / 3);
}

/*
 * The 97.5th percentile, for degrees of freedom that need not be whole.  The
 * area is concave, so Newton's method climbs to it from the normal's.
 */
static double
student_975(double freedom)
{
	double t = NORMAL_975;

	for (int i = 0; i < NEWTON_STEPS; i++)
		t += (0.475 - student_area(t, freedom)) /
		    student_density(t, freedom);
	return (t);
}

bool
tally_margin(const struct tally *a, const struct tally *b, double *margin)
{
	double va, vb, freedom;

	if (a->count < 2 || b->count < 2)
		return (false);
	va = variance(a) / (double)a->count;
	vb = variance(b) / (double)b->count;
	*margin = 0;
	if (va + vb > 0) {
		freedom = (va + vb) * (va + vb) /
		    (va * va / (double)(a->count - 1) +
			vb * vb / (double)(b->count - 1));
		*margin = student_975(freedom) * sqrt(va + vb);
	}
	return (true);
}
