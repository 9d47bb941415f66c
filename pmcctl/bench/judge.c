/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Holds the stopping rule and the gate of pmcctl bench.
 *
 * Stopping as soon as a rise looked significant would give noise a new chance
 * in every round.  So the rounds stop on the width of the intervals, and the
 * gate is applied once.
 */

#include <sys/param.h>

#include <math.h>

#include "pmcctl/base/util.h"
#include "pmcctl/bench/judge.h"

#define FEWEST_ROUNDS 10
#define ROUNDS_MAX 1000000
#define PRECISION_PERCENT 1.0
#define TIME_LIMIT_S 10
#define GATED_TIME_LIMIT_S 30

/* A large change is known well enough when it is known to this share. */
#define LARGE_CHANGE_PRECISION 0.1

/* The chance that noise fails the gate, shared among all that is judged. */
#define FALSE_ALARM 0.01

static void
check_rounds(const struct options *options)
{
	if (options->rounds == 1)
		die_usage("one round says nothing about the noise, so it gives "
			  "no interval; give -r 2 or more, or leave -r out");
	if (options->rounds > ROUNDS_MAX)
		die_usage("-r takes at most %d", ROUNDS_MAX);
	if (options->rounds > 0 &&
	    (options->time_limit != NULL || options->precision != NULL))
		die_usage("-r sets the number of rounds, so it cannot be used "
			  "with --time-limit or --precision");
}

void
judge_read_rules(struct rules *rules, const struct options *options)
{
	double limit =
	    options_percent("--fail-above", options->fail_above, INFINITY);
	double precision =
	    limit > 0 ? MIN(PRECISION_PERCENT, limit / 2) : PRECISION_PERCENT;

	check_rounds(options);
	*rules = (struct rules){ .rounds = options->rounds,
		.precision = options_percent(
		    "--precision", options->precision, precision),
		.time_limit_ns = NS_PER_S *
		    (isfinite(limit) ? GATED_TIME_LIMIT_S : TIME_LIMIT_S),
		.fewest_rounds = FEWEST_ROUNDS,
		.fail_above = limit };
	if (options->time_limit != NULL) {
		rules->time_limit_ns = options_duration(
		    "--time-limit", options->time_limit, NS_PER_S);
		/* With fewer rounds the gate would pass almost any rise. */
		if (!isfinite(limit))
			rules->fewest_rounds = 2;
	}
}

static bool
is_comparable(const struct results *results, const struct quantity *quantity,
    size_t command)
{
	return (command > 0 && results_complete(results, quantity->series) &&
	    results_complete(results, &quantity->series[command]));
}

static bool
is_narrow(const struct estimate *change, double critical, double slack,
    const struct rules *rules)
{
	double low = estimate_amount(change, -critical);
	double high = estimate_amount(change, critical);

	return ((low >= -slack && high <= slack) ||
	    (high - low) / 2 <=
		MAX(change->base * rules->precision / 100,
		    fabs(estimate_amount(change, 0)) * LARGE_CHANGE_PRECISION));
}

static bool
changes_are_narrow(
    const struct results *results, const struct rules *rules, double critical)
{
	const struct quantity *quantity;
	struct estimate change;

	for (size_t i = 0; (quantity = results_quantity(results, i)) != NULL;
	     i++)
		for (size_t c = 1; c < results->ncommands; c++) {
			if (!quantity->judged ||
			    !is_comparable(results, quantity, c))
				continue;
			estimate_change(&change, quantity->series[0].values,
			    quantity->series[c].values, results->rounds);
			if (!is_narrow(
				&change, critical, quantity->slack, rules))
				return (false);
		}
	return (true);
}

/* A lone command has no changes, so the mean of its first quantity decides. */
static bool
mean_is_narrow(
    const struct results *results, const struct rules *rules, double critical)
{
	struct summary summary;

	summarize(&summary, results_quantity(results, 0)->series->values,
	    results->rounds);
	return (100 * critical * summary.spread <=
	    rules->precision * sqrt((double)results->rounds));
}

/* A look sorts every series, so there are eight each time the rounds double. */
static bool
is_time_to_look(long rounds)
{
	long step = 1;

	while (16 * step <= rounds)
		step *= 2;
	return (rounds >= FEWEST_ROUNDS && rounds % step == 0);
}

enum stop
judge_stop(const struct results *results, const struct rules *rules, int64_t ns)
{
	long rounds = results->rounds;

	if (rounds == rules->rounds || rounds == ROUNDS_MAX)
		return (STOP_ROUNDS);
	if (rules->rounds > 0)
		return (STOP_NOT_YET);
	if (is_time_to_look(rounds) &&
	    (results->ncommands > 1 ? changes_are_narrow : mean_is_narrow)(
		results, rules, estimate_critical_value(rounds, TAIL_95)))
		return (STOP_NARROW);
	if (ns >= rules->time_limit_ns && rounds >= rules->fewest_rounds)
		return (STOP_TIME);
	return (STOP_NOT_YET);
}

static long
count_judged(const struct results *results)
{
	const struct quantity *quantity;
	long count = 0;

	for (size_t i = 0; (quantity = results_quantity(results, i)) != NULL;
	     i++)
		for (size_t c = 1; c < results->ncommands; c++)
			count += quantity->judged &&
			    is_comparable(results, quantity, c);
	return (count);
}

/* The numbers of standard errors in a 95% interval, and in the gate's test. */
struct critical_values {
	double interval, gate;
};

static void
judge_change(struct series *series, const struct estimate *change,
    const struct quantity *quantity, const struct rules *rules,
    struct critical_values critical, long rounds)
{
	series->compared = true;
	series->amount = (struct interval){ estimate_amount(change, 0),
		estimate_amount(change, -critical.interval),
		estimate_amount(change, critical.interval) };
	series->percent = (struct interval){ estimate_percent(change, 0),
		estimate_percent(change, -critical.interval),
		estimate_percent(change, critical.interval) };
	/* A metric can be negative, but nothing else can fall by over all of
	 * it. */
	if (quantity->kind != QUANTITY_METRIC) {
		series->amount.low = MAX(series->amount.low,
		    MIN(-change->base, series->amount.value));
		series->percent.low =
		    MAX(series->percent.low, MIN(-100, series->percent.value));
	}
	if (!quantity->judged)
		return;
	if (series->percent.value > rules->fail_above &&
	    series->amount.value > quantity->slack &&
	    estimate_amount(change, -critical.gate) > 0)
		series->gate = GATE_EXCEEDED;
	else if (rounds < FEWEST_ROUNDS &&
	    series->percent.low > rules->fail_above &&
	    series->amount.low > quantity->slack)
		series->gate = GATE_TOO_FEW_ROUNDS;
	else if (series->percent.high > rules->fail_above &&
	    series->amount.high > quantity->slack)
		series->gate = GATE_UNDECIDED;
}

/*
 * Small counts often tie by chance, and their changes then show no noise at
 * all.  So a count is taken to vary by one, unless many rounds show it fixed.
 */
static bool
may_tie(const struct quantity *quantity, size_t command, long rounds)
{
	const struct summary *first = &quantity->series[0].summary;
	const struct summary *other = &quantity->series[command].summary;

	return (*quantity->unit == '\0' && quantity->kind != QUANTITY_METRIC &&
	    (rounds < FEWEST_ROUNDS || first->least != first->most ||
		other->least != other->most));
}

static void
judge_series(const struct results *results, const struct rules *rules,
    struct quantity *quantity, size_t command, struct critical_values critical)
{
	struct series *first = quantity->series, *series = first + command;
	struct estimate change;

	if (results_complete(results, series))
		summarize(&series->summary, series->values, results->rounds);
	else if (isfinite(rules->fail_above) && quantity->judged &&
	    (quantity->required || results_complete(results, first)))
		series->gate = GATE_MISSING;
	if (is_comparable(results, quantity, command)) {
		estimate_change(
		    &change, first->values, series->values, results->rounds);
		if (change.centre != 0 &&
		    may_tie(quantity, command, results->rounds))
			estimate_assume_noise(&change, 1, results->rounds);
		judge_change(series, &change, quantity, rules, critical,
		    results->rounds);
	}
}

void
judge_results(struct results *results, const struct rules *rules)
{
	long judged = count_judged(results);
	struct critical_values critical = { estimate_critical_value(
						results->rounds, TAIL_95),
		estimate_critical_value(
		    results->rounds, FALSE_ALARM / (double)MAX(judged, 1)) };
	struct quantity *quantity;

	for (size_t i = 0; (quantity = results_quantity(results, i)) != NULL;
	     i++)
		for (size_t c = 0; c < results->ncommands; c++)
			judge_series(results, rules, quantity, c, critical);
}

bool
judge_any(const struct results *results, enum gate gate)
{
	const struct quantity *quantity;

	for (size_t i = 0; (quantity = results_quantity(results, i)) != NULL;
	     i++)
		for (size_t c = 0; c < results->ncommands; c++)
			if (quantity->series[c].gate == gate)
				return (true);
	return (false);
}

bool
judge_is_inconclusive(const struct results *results)
{
	return (judge_any(results, GATE_MISSING) ||
	    judge_any(results, GATE_TOO_FEW_ROUNDS));
}
