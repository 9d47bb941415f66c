/* SPDX-License-Identifier: BSD-2-Clause */

/* Computes the mean and spread of repeated runs, and Welch's interval. */

#include <assert.h>
#include <math.h>

#include "pmcctl/base/stats.h"

#define SIMPSON_STEPS 128
#define NEWTON_STEPS_MAX 50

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

/*
 * With t = sqrt(freedom) * tan(angle), Student's density is proportional to a
 * power of the angle's cosine, and its long tail becomes a short one.
 */
static double
student_shape(double angle, double freedom)
{
	return (pow(cos(angle), freedom - 1));
}

/* The area under that from 0 to an angle, by Simpson's rule. */
static double
student_area(double angle, double freedom)
{
	double step = angle / SIMPSON_STEPS;
	double sum = 1 + student_shape(angle, freedom);

	for (int i = 1; i < SIMPSON_STEPS; i++)
		sum += (i % 2 == 1 ? 4 : 2) * student_shape(i * step, freedom);
	return (sum * step / 3);
}

/* The area is concave, so Newton's method converges from below. */
double
stats_student(double tail, double freedom)
{
	double whole =
	    sqrt(M_PI) * exp(lgamma(freedom / 2) - lgamma((freedom + 1) / 2));
	double wanted = (0.5 - tail) * whole, angle = 0, step = 1;

	for (int i = 0; i < NEWTON_STEPS_MAX && step > 1e-6 * angle; i++) {
		step = (wanted - student_area(angle, freedom)) /
		    student_shape(angle, freedom);
		angle += step;
	}
	return (sqrt(freedom) * tan(angle));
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
		*margin = stats_student(0.025, freedom) * sqrt(va + vb);
	}
	return (true);
}
