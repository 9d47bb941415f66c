/* SPDX-License-Identifier: BSD-2-Clause */

/* Statistics of one command's runs, and of two commands' paired runs. */

#ifndef PMCCTL_BENCH_ESTIMATE_H
#define PMCCTL_BENCH_ESTIMATE_H

#include <stdbool.h>

/* The probability beyond each end of a 95% interval. */
#define TAIL_95 0.025

struct summary {
	double median, least, most, mean;
	double spread; /* the standard deviation over the mean */
	long outliers; /* over 1.5 interquartile ranges beyond a quartile */
};

/*
 * The typical change between two runs of the same round.  It is a trimmed mean
 * of their log ratios or, if any value is zero or less, of their differences.
 */
struct estimate {
	bool logarithmic;
	double centre, standard_error;
	double base; /* the size of the first command's values */
};

/* These need two rounds or more. */
void summarize(struct summary *, const double *values, long rounds);
void estimate_change(
    struct estimate *, const double *first, const double *other, long rounds);

/* Widens an estimate as if each round's change varied by this amount at least.
 */
void estimate_assume_noise(struct estimate *, double amount, long rounds);

/*
 * Returns by how many standard errors an estimate from so many rounds exceeds
 * the truth with that probability.
 */
double estimate_critical_value(long rounds, double probability);

/*
 * Each returns the change at so many standard errors from the centre.  From a
 * base of zero, any other percentage than zero is infinite.
 */
double estimate_amount(const struct estimate *, double errors);
double estimate_percent(const struct estimate *, double errors);

#endif
