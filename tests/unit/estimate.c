/* SPDX-License-Identifier: BSD-2-Clause */

/* The estimator, on one event whose truth is known. */

#include <math.h>

#include "core/estimate.h"
#include "tests/unit/random.h"
#include "unit.h"

#define SLICE_NS 4000000

struct world {
	struct timeline line;
	struct estimate estimate;
	struct count total;
	struct raw_count totals;
	uint64_t truth;
	bool deaf; /* the log is being lost */
};

static struct world
create(void)
{
	struct world w = { .line.slice_ns = SLICE_NS };

	estimate_begin(&w.estimate, &w.line, &w.total);
	return (w);
}

static void
pass(struct world *w, struct segment segment, bool on, uint64_t count)
{
	w->truth += count;
	w->totals.enabled_ns += segment.ns;
	if (!w->deaf)
		timeline_add(&w->line, segment);
	if (!on)
		return;
	w->totals.raw += count;
	w->totals.running_ns += segment.ns;
	if (!w->deaf)
		estimate_observe(&w->estimate, &w->line, count);
}

/* One turn in three. */
static void
rotate(struct world *w, unsigned slices, uint64_t count)
{
	for (unsigned i = 0; i < slices; i++)
		pass(w, (struct segment){ SLICE_NS, NO_REFERENCE, true },
		    i % 3 == 1, count);
}

static struct count_result
look(struct world *w)
{
	struct count window = w->total;
	struct count_result result;

	estimate_report(&w->estimate, &w->line, &w->total, w->totals);
	assert_int_equal(w->total.raw, w->totals.raw);
	assert_true(w->total.value >= window.value + w->total.raw - window.raw);
	count_since(&window, &w->total);
	for (int i = 0; i < 2; i++, window = w->total) {
		result = count_classify(&window);
		assert_in_range(result.low, window.raw, result.value);
		assert_true(result.value <= result.high);
	}
	return (result);
}

static void
without_a_turn_it_is_uncounted(void **state)
{
	struct world w = create();

	(void)state;
	rotate(&w, 1, 100);
	assert_int_equal(look(&w).state, COUNT_UNCOUNTED);
	rotate(&w, 2, 100);
	assert_int_equal(look(&w).value, 300);
}

static void
seeing_nothing_does_not_prove_nothing(void **state)
{
	struct world w = create();

	(void)state;
	rotate(&w, 300, 0);
	assert_int_equal(look(&w).value, 0);
	assert_in_range(look(&w).high, 3, 10);
}

static void
a_steady_rate_survives_ragged_segments(void **state)
{
	(void)state;
	for (uint64_t n = 0; n < 50; n++) {
		struct world w = create();
		uint64_t seed = n;

		for (unsigned slice = 0; slice < 300; slice++) {
			for (unsigned left = random_below(&seed, 4) + 1;
			     left-- > 0;) {
				uint64_t us = random_below(&seed, 3000) + 1;

				pass(&w,
				    (struct segment){
					us * 1000, us, left == 0 },
				    slice % 4 == 0, 7 * us);
				if (random_below(&seed, 10) == 0)
					look(&w);
			}
		}
		assert_int_equal(look(&w).value, w.truth);
	}
}

static double
error_under_bursts(bool referenced)
{
	double error = 0;

	for (uint64_t n = 0; n < 20; n++) {
		struct world w = create();
		uint64_t seed = n;

		for (unsigned i = 0; i < 3000; i++) {
			uint64_t work = random_below(&seed, 4) == 0 ? 900 : 10;

			pass(&w,
			    (struct segment){ SLICE_NS,
				referenced ? work * 50 : NO_REFERENCE, true },
			    i % 3 == 0, work);
		}
		error += fabs((double)look(&w).value / (double)w.truth - 1);
	}
	return (error);
}

static void
the_reference_shows_what_was_missed(void **state)
{
	(void)state;
	assert_true(error_under_bursts(true) < error_under_bursts(false) / 4);
}

static void
a_lost_log_costs_precision_but_no_counts(void **state)
{
	struct count_result results[2];

	(void)state;
	for (int deaf = 0; deaf < 2; deaf++) {
		struct world w = create();

		rotate(&w, 300, 1000);
		w.deaf = deaf;
		rotate(&w, 300, 5000);
		w.deaf = false;
		rotate(&w, 300, 1000);
		results[deaf] = look(&w);
		assert_int_equal(results[deaf].state, COUNT_ESTIMATED);
		assert_in_range(
		    results[deaf].value, w.truth - 1000, w.truth + 1000);
	}
	assert_true(results[1].high - results[1].low >
	    5 * (results[0].high - results[0].low));
}

static void
time_on_the_counter_adds_only_what_was_counted(void **state)
{
	struct world w = create();
	uint64_t before;

	(void)state;
	rotate(&w, 30, 10);
	before = look(&w).value;
	pass(&w, (struct segment){ SLICE_NS, NO_REFERENCE, true }, true, 900);
	assert_int_equal(look(&w).value, before + 900);
}

static void
cpus_that_turn_together_do_not_average_out(void **state)
{
	struct count one = { .value = 9000,
		.enabled_ns = 2,
		.running_ns = 1,
		.variance = 10000 };

	(void)state;
	for (one.peers = 0; one.peers <= 3; one.peers += 3) {
		struct count sum = { 0 };

		for (int cpu = 0; cpu < 4; cpu++)
			count_add(&sum, &one);
		assert_int_equal(count_classify(&one).low, 9000 - 196);
		assert_int_equal(count_classify(&sum).low,
		    36000 - 196 * (one.peers > 0 ? 4 : 2));
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_a_turn_it_is_uncounted),
		cmocka_unit_test(seeing_nothing_does_not_prove_nothing),
		cmocka_unit_test(a_steady_rate_survives_ragged_segments),
		cmocka_unit_test(the_reference_shows_what_was_missed),
		cmocka_unit_test(a_lost_log_costs_precision_but_no_counts),
		cmocka_unit_test(
		    time_on_the_counter_adds_only_what_was_counted),
		cmocka_unit_test(cpus_that_turn_together_do_not_average_out),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
