/* SPDX-License-Identifier: BSD-2-Clause */

/* The estimator, on a kernel that rotates a count whose truth is known. */

#include <math.h>
#include <stdlib.h>

#include "core/scale.h"
#include "os/machine.h"
#include "unit.h"

#define COUNTERS 4
#define TICK_MS 4
#define RUN_MS 10000
#define SEEDS 100

/* Rotations that take a second, and a millisecond. */
#define SLOW ((struct rotation){ NS_PER_S / 8, 8 })
#define FAST ((struct rotation){ NS_PER_MS / 8, 8 })

/* One reader of the kernel's totals, with its own estimate. */
struct poller {
	unsigned every_ms;
	struct scale scale;
	struct count count;
};

/* A program in phases of some 20 ms, each with its own rate. */
struct program {
	unsigned short seed[3];
	double swing; /* of the rate, as a fraction of its mean */
	double per_ms;
};

static uint64_t
run_a_millisecond(struct program *program)
{
	if (program->per_ms == 0 || erand48(program->seed) < 0.05)
		program->per_ms = 1000 *
		    (1 + program->swing * (2 * erand48(program->seed) - 1));
	return ((uint64_t)program->per_ms);
}

static void
poll_once(
    struct poller *poller, struct raw_count kernel, struct rotation rotation)
{
	struct count before = poller->count;
	struct count_result result;

	scale_update(&poller->scale, &poller->count, kernel, rotation);
	assert_int_equal(poller->count.raw, kernel.raw);
	assert_true(
	    poller->count.value >= before.value + (kernel.raw - before.raw));
	result = count_classify(&poller->count);
	if (result.state != COUNT_UNCOUNTED) {
		assert_in_range(result.low, kernel.raw, result.value);
		assert_true(result.value <= result.high);
	}
}

/* As in Linux, the groups move on by one at each tick.  Returns the truth. */
static uint64_t
simulate(unsigned groups, unsigned seed, double swing, struct poller *pollers,
    size_t count)
{
	struct program program = { { 1, (unsigned short)seed, 2 }, swing, 0 };
	struct rotation rotation = { TICK_MS * NS_PER_MS, groups };
	struct raw_count kernel = { 0 };
	uint64_t truth = 0;

	for (unsigned ms = 0; ms < RUN_MS; ms++) {
		uint64_t events = run_a_millisecond(&program);

		truth += events;
		kernel.enabled_ns += NS_PER_MS;
		if ((ms / TICK_MS + seed) % groups < COUNTERS) {
			kernel.raw += events;
			kernel.running_ns += NS_PER_MS;
		}
		for (size_t i = 0; i < count; i++)
			if ((ms + 1) % pollers[i].every_ms == 0)
				poll_once(&pollers[i], kernel, rotation);
	}
	return (truth);
}

static double
error_of(const struct poller *poller, uint64_t truth)
{
	return ((double)poller->count.value / (double)truth - 1);
}

/* Scaling the running total would give 4000, and then 1760. */
static void
a_scaled_total_does_not_fall(void **state)
{
	struct poller poller = { 0 };

	(void)state;
	poll_once(&poller,
	    (struct raw_count){ 1000, 100 * NS_PER_S, 25 * NS_PER_S }, SLOW);
	assert_int_equal(count_classify(&poller.count).value, 4000);
	poll_once(&poller,
	    (struct raw_count){ 1100, 200 * NS_PER_S, 125 * NS_PER_S }, SLOW);
	assert_int_equal(count_classify(&poller.count).value, 4100);
	assert_int_equal(count_classify(&poller.count).state, COUNT_ESTIMATED);
}

static void
what_never_leaves_its_counter_is_exact(void **state)
{
	struct poller poller = { .every_ms = 1 };
	uint64_t truth = simulate(COUNTERS, 0, 0.9, &poller, 1);
	struct count_result result = count_classify(&poller.count);

	(void)state;
	assert_int_equal(result.state, COUNT_EXACT);
	assert_int_equal(result.value, truth);
	assert_int_equal(poller.count.value, truth);
}

static void
time_before_the_first_turn_is_carried_forward(void **state)
{
	struct poller poller = { 0 };

	(void)state;
	poll_once(&poller, (struct raw_count){ 0, 3 * NS_PER_S, 0 }, FAST);
	assert_int_equal(count_classify(&poller.count).state, COUNT_UNCOUNTED);
	poll_once(
	    &poller, (struct raw_count){ 500, 4 * NS_PER_S, NS_PER_S }, FAST);
	assert_int_equal(count_classify(&poller.count).value, 2000);
}

static void
a_steady_rate_is_recovered_at_any_pace(void **state)
{
	(void)state;
	for (unsigned groups = 5; groups <= 24; groups++) {
		struct poller pollers[] = { { .every_ms = 1 },
			{ .every_ms = 25 }, { .every_ms = 1000 } };
		uint64_t truth =
		    simulate(groups, groups, 0, pollers, nitems(pollers));

		for (size_t i = 0; i < nitems(pollers); i++)
			assert_int_equal(pollers[i].count.value, truth);
	}
}

static void
check_agreement(unsigned groups)
{
	double fast_bias = 0, slow_bias = 0;
	unsigned covered = 0;

	for (unsigned seed = 0; seed < SEEDS; seed++) {
		struct poller pollers[] = { { .every_ms = 1 },
			{ .every_ms = 1000 } };
		uint64_t truth =
		    simulate(groups, seed, 0.9, pollers, nitems(pollers));
		double fast = error_of(&pollers[0], truth);
		double slow = error_of(&pollers[1], truth);
		struct count_result result = count_classify(&pollers[0].count);

		/* With 24 groups, either alone can be 8% from the truth. */
		assert_true(fabs(fast - slow) < 0.02);
		fast_bias += fast / SEEDS;
		slow_bias += slow / SEEDS;
		covered += result.low <= truth && truth <= result.high;
	}
	assert_true(fabs(fast_bias) < 0.01);
	assert_true(fabs(slow_bias) < 0.01);
	assert_true(covered >= SEEDS * 9 / 10);
}

/* Scaling each millisecond's growth would lose all the time between turns. */
static void
fast_and_slow_polls_agree_with_each_other_and_the_truth(void **state)
{
	(void)state;
	check_agreement(8);
	check_agreement(12);
	check_agreement(24);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_scaled_total_does_not_fall),
		cmocka_unit_test(what_never_leaves_its_counter_is_exact),
		cmocka_unit_test(time_before_the_first_turn_is_carried_forward),
		cmocka_unit_test(a_steady_rate_is_recovered_at_any_pace),
		cmocka_unit_test(
		    fast_and_slow_polls_agree_with_each_other_and_the_truth),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
