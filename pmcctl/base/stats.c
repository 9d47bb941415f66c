/* SPDX-License-Identifier: BSD-2-Clause */

/* Computes the mean and spread of repeated runs, and Welch's interval. */

#include <assert.h>
#include <math.h>

#include "pmcctl/base/stats.h"

#define NORMAL_975 1.959963984540054
#define SIMPSON_STEPS 512
#define NEWTON_STEPS 10 /* enough at one degree of freedom, the slowest */

/* Welford's method, which does not cancel when the spread is tiny. */
void
stats_add(struct stats *stats, long double value)
{
	long double step = value - stats->mean;

	stats->count++;
	stats->mean += step / stats->count;
	stats->squares += step * (value - stats->mean);
}

static double
variance(const struct stats *stats)
{
	assert(stats->count >= 2);
	return ((double)(stats->squares / (stats->count - 1)));
}

double
stats_spread(const struct stats *stats)
{
	if (stats->count < 2 || stats->mean <= 0)
		return (0);
	return (sqrt(variance(stats)) / (double)stats->mean);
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
 * Returns Student's 97.5th percentile, for degrees of freedom that need not be
 * whole.  The area is concave, so Newton's method converges from the normal's.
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
stats_margin(const struct stats *a, const struct stats *b, double *margin)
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
