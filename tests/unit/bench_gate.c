/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Runs the stopping rule and the gate of pmcctl bench, with their defaults, on
 * simulated machines that drift and have outliers.
 */

#include <math.h>
#include <stdio.h>

#include "pmcctl/base/stats.h"
#include "pmcctl/base/util.h"
#include "pmcctl/bench/judge.h"
#include "random.h"
#include "unit.h"

#define TRIALS 400

/* Each noise is the standard deviation of a logarithm. */
struct machine {
	const char *name;
	double run_s;
	double noise;	 /* of each run */
	double wander;	 /* of the machine's speed, from one run to the next */
	double slowing;	 /* the steady loss of speed in a second */
	double outliers; /* the share of runs that take up to 4 times as long */
	double head_cost; /* what the first run of a round loses */
	int quantities;	  /* that are judged, each with noise of its own */
};

static const struct machine machines[] = {
	{ "quiet", 0.1, 0.01, 0.002, 0.001, 0.02, 0, 4 },
	{ "drifting", 0.2, 0.03, 0.03, 0.02, 0.05, 0.03, 4 },
	{ "busy", 0.1, 0.10, 0.03, 0.005, 0.10, 0.02, 4 },
	{ "slow command", 5, 0.02, 0.01, 0.001, 0.03, 0, 1 },
	{ "many regions", 0.5, 0.04, 0.01, 0.005, 0.05, 0, 20 },
};

struct tally {
	int failed, covered;
};

static double
normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(1 - random_unit(seed)));

	return (radius * cos(2 * M_PI * random_unit(seed)));
}

/* Only the first quantity has the rise.  Returns the run's length. */
static double
add_run(struct results *results, const struct machine *machine, size_t command,
    double typical_s, double rise, uint64_t *seed)
{
	if (random_unit(seed) < machine->outliers)
		typical_s *= 1 + 3 * random_unit(seed);
	for (int i = 0; i < machine->quantities; i++)
		results_add(results,
		    &results_quantity(results, i)->series[command],
		    typical_s * exp(machine->noise * normal(seed)) *
			(i == 0 && command == 1 ? 1 + rise / 100 : 1));
	return (typical_s);
}

static void
run_trial(struct tally *tally, const struct machine *machine,
    const struct rules *rules, double rise, uint64_t *seed)
{
	struct results results = { .ncommands = 2 };
	const struct interval *percent;
	double now_s = 0, wandered = 0;

	for (int i = 0; i < machine->quantities; i++) {
		char name[] = { (char)('a' + i), '\0' };

		results_find(&results, QUANTITY_USAGE, name, UNIT_SECONDS)
		    ->judged = true;
	}
	do {
		size_t head = random_below(seed, 2);

		for (size_t turn = 0; turn < 2; turn++) {
			wandered += machine->wander * normal(seed);
			now_s += add_run(&results, machine, head ^ turn,
			    machine->run_s *
				exp(wandered + machine->slowing * now_s +
				    (turn == 0 ? machine->head_cost : 0)),
			    rise, seed);
		}
		results.rounds++;
	} while (judge_stop(&results, rules, (int64_t)(now_s * NS_PER_S)) ==
	    STOP_NOT_YET);
	judge_results(&results, rules);
	percent = &results_quantity(&results, 0)->series[1].percent;
	tally->failed += judge_any(&results, GATE_EXCEEDED);
	tally->covered += percent->low <= rise && rise <= percent->high;
	results_free(&results);
}

static void
test_false_alarms_and_real_rises(void **state)
{
	const struct options options = { .fail_above = "2" };
	struct rules rules;
	uint64_t seed = 1;

	(void)state;
	judge_read_rules(&rules, &options);
	for (size_t m = 0; m < nitems(machines); m++) {
		struct tally same = { 0 }, risen = { 0 };

		for (int i = 0; i < TRIALS; i++) {
			run_trial(&same, &machines[m], &rules, 0, &seed);
			run_trial(&risen, &machines[m], &rules, 10, &seed);
		}
		printf("%s, of %d: %d false alarms, %d rises caught, "
		       "%d and %d intervals hold the truth\n",
		    machines[m].name, TRIALS, same.failed, risen.failed,
		    same.covered, risen.covered);
		assert_in_range(same.failed, 0, TRIALS * 2 / 100);
		assert_in_range(risen.failed, TRIALS * 95 / 100, TRIALS);
		assert_in_range(same.covered + risen.covered,
		    2 * TRIALS * 92 / 100, 2 * TRIALS * 98 / 100);
	}
}

/* Returns whether the gate fails on a count of about 49, as of page faults. */
static bool
small_count_fails(long rounds, double noise, double rise, uint64_t *seed)
{
	const struct rules rules = { .fail_above = 2 };
	struct results results = { .ncommands = 2 };
	struct quantity *count =
	    results_find(&results, QUANTITY_EVENT, "count", "");
	bool failed;

	count->judged = true;
	for (; results.rounds < rounds; results.rounds++)
		for (int c = 0; c < 2; c++)
			results_add(&results, &count->series[c],
			    round(48.5 + noise * normal(seed)) + c * rise);
	judge_results(&results, &rules);
	failed = judge_any(&results, GATE_EXCEEDED);
	results_free(&results);
	return (failed);
}

static void
test_small_counts_that_tie(void **state)
{
	static const long rounds[] = { 2, 3, 5, 10, 20 };
	uint64_t seed = 1;

	(void)state;
	for (size_t r = 0; r < nitems(rounds); r++) {
		int failed = 0;

		for (int i = 0; i < TRIALS; i++)
			failed += small_count_fails(rounds[r], 0.7, 0, &seed);
		assert_in_range(failed, 0, TRIALS / 100);
	}
	assert_true(small_count_fails(10, 0.7, 5, &seed));
	assert_true(small_count_fails(10, 0, 1, &seed));
}

/* The values are those of printed tables. */
static void
test_students_t(void **state)
{
	static const double rows[][3] = { { 0.025, 1, 12.706 },
		{ 0.0005, 1, 636.619 }, { 0.001, 2, 22.327 },
		{ 0.005, 5, 4.032 }, { 0.0005, 30, 3.646 },
		{ 0.025, 60000, 1.960 }, { 1e-6, 60000, 4.754 } };

	(void)state;
	for (size_t i = 0; i < nitems(rows); i++)
		assert_float_equal(
		    stats_student(rows[i][0], rows[i][1]), rows[i][2], 0.001);
}

static void
test_summary(void **state)
{
	static const double values[] = { 13, 10, 100, 12, 11, 14 };
	struct summary summary;

	(void)state;
	summarize(&summary, values, nitems(values));
	assert_float_equal(summary.median, 12.5, 0);
	assert_float_equal(summary.least, 10, 0);
	assert_float_equal(summary.most, 100, 0);
	assert_int_equal(summary.outliers, 1);
}

/*
 * Trimmed, the differences are 3 to 8.  Winsorized, they are 3 3 3 4 5 6 7 8 8
 * 8, whose squared deviations add up to 42.5.
 */
static void
test_change_from_zero(void **state)
{
	static const double first[10] = { 0 };
	static const double other[10] = { 900, 1, 2, 3, 4, 5, 6, 7, 8, 9 };
	struct estimate change;

	(void)state;
	estimate_change(&change, first, other, 10);
	assert_float_equal(estimate_amount(&change, 0), 5.5, 1e-6);
	assert_float_equal(change.standard_error, sqrt(42.5 / (6 * 5)), 1e-6);
	assert_true(isinf(estimate_percent(&change, 0)));
}

/* Two rounds cannot prove a doubling, but they must not pass it. */
static void
test_a_rise_in_too_few_rounds(void **state)
{
	static const double times[2][2] = { { 200, 420 }, { 210, 410 } };
	const struct rules rules = { .fail_above = 2 };
	struct results results = { .ncommands = 2 };
	struct quantity *time =
	    results_find(&results, QUANTITY_EVENT, "task-clock", "msec");

	(void)state;
	time->judged = true;
	for (; results.rounds < 2; results.rounds++)
		for (int c = 0; c < 2; c++)
			results_add(&results, &time->series[c],
			    times[results.rounds][c]);
	judge_results(&results, &rules);
	assert_false(judge_any(&results, GATE_EXCEEDED));
	assert_true(judge_is_inconclusive(&results));
	results_free(&results);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_students_t),
		cmocka_unit_test(test_summary),
		cmocka_unit_test(test_change_from_zero),
		cmocka_unit_test(test_small_counts_that_tie),
		cmocka_unit_test(test_a_rise_in_too_few_rounds),
		cmocka_unit_test(test_false_alarms_and_real_rises),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
