/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Computes the statistics of pmcctl bench.
 *
 * Drift affects both runs of a round alike, so it cancels in their ratio.  An
 * outlier affects one, so the ratios at either extreme are trimmed.  The
 * interval is Yuen's: Student's t with the variance of the winsorized values.
 */

#include <sys/param.h>

#include <assert.h>
#include <math.h>
#include <string.h>

#include "pmcctl/base/stats.h"
#include "pmcctl/base/util.h"
#include "pmcctl/bench/estimate.h"

#define FENCE 1.5

/* Returns how many values are left out at each end: a fifth, unless few. */
static long
trimmed(long rounds)
{
	return (rounds < 8 ? 0 : rounds / 5);
}

static int
compare_doubles(const void *a, const void *b)
{
	return (ORDER(*(const double *)a, *(const double *)b));
}

static double
quantile(const double *sorted, long count, double share)
{
	double place = share * (double)(count - 1);
	long below = (long)place;

	return (sorted[below] +
	    (place - (double)below) * (sorted[below + 1] - sorted[below]));
}

void
summarize(struct summary *summary, const double *values, long rounds)
{
	double *sorted = must(calloc(rounds, sizeof(*sorted)));
	double lower, upper, reach;
	struct stats stats = { 0 };

	assert(rounds >= 2);
	memcpy(sorted, values, rounds * sizeof(*sorted));
	sort(sorted, rounds, sizeof(*sorted), compare_doubles);
	lower = quantile(sorted, rounds, 0.25);
	upper = quantile(sorted, rounds, 0.75);
	reach = FENCE * (upper - lower);
	*summary = (struct summary){ .median = quantile(sorted, rounds, 0.5),
		.least = sorted[0],
		.most = sorted[rounds - 1] };
	for (long i = 0; i < rounds; i++) {
		stats_add(&stats, sorted[i]);
		summary->outliers +=
		    sorted[i] < lower - reach || sorted[i] > upper + reach;
	}
	summary->mean = (double)stats.mean;
	summary->spread = stats_spread(&stats);
	free(sorted);
}

static void
set_trimmed_mean(struct estimate *estimate, const double *sorted, long count)
{
	long cut = trimmed(count);
	double low = sorted[cut], high = sorted[count - 1 - cut];
	struct stats kept = { 0 }, winsorized = { 0 };

	for (long i = 0; i < count; i++) {
		if (i >= cut && i < count - cut)
			stats_add(&kept, sorted[i]);
		stats_add(&winsorized, MIN(MAX(sorted[i], low), high));
	}
	estimate->centre = (double)kept.mean;
	estimate->standard_error = sqrt((double)winsorized.squares /
	    ((double)kept.count * (double)(kept.count - 1)));
}

void
estimate_change(struct estimate *estimate, const double *first,
    const double *other, long rounds)
{
	double *changes = must(calloc(rounds, sizeof(*changes)));

	assert(rounds >= 2);
	*estimate = (struct estimate){ .logarithmic = true };
	for (long i = 0; i < rounds; i++) {
		estimate->logarithmic &= first[i] > 0 && other[i] > 0;
		estimate->base += fabs(first[i]) / (double)rounds;
	}
	for (long i = 0; i < rounds; i++)
		changes[i] = estimate->logarithmic ? log(other[i] / first[i]) :
						     other[i] - first[i];
	sort(changes, rounds, sizeof(*changes), compare_doubles);
	set_trimmed_mean(estimate, changes, rounds);
	free(changes);
}

void
estimate_assume_noise(struct estimate *estimate, double amount, long rounds)
{
	double noise = estimate->logarithmic ? amount / estimate->base : amount;

	estimate->standard_error =
	    MAX(estimate->standard_error, noise / sqrt((double)rounds));
}

double
estimate_critical_value(long rounds, double probability)
{
	return (stats_student(
	    probability, (double)(rounds - 2 * trimmed(rounds) - 1)));
}

double
estimate_amount(const struct estimate *estimate, double errors)
{
	double change = estimate->centre + errors * estimate->standard_error;

	return (
	    estimate->logarithmic ? estimate->base * expm1(change) : change);
}

double
estimate_percent(const struct estimate *estimate, double errors)
{
	double amount = estimate_amount(estimate, errors);

	if (estimate->base == 0)
		return (amount == 0 ? 0 : copysign(INFINITY, amount));
	return (100 * amount / estimate->base);
}
