/* SPDX-License-Identifier: BSD-2-Clause */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "metrics/expression.h"
#include "unit.h"

#define INPUTS 3

static struct metric_value
input(unsigned row, const void *inputs)
{
	return (((const struct metric_value *)inputs)[row]);
}

/* The events a, b and c are the inputs. */
static struct metric_value
evaluate(const char *text, const struct metric_value inputs[INPUTS])
{
	struct expression expression = { 0 };
	struct metric_value result;
	struct fault fault;

	assert_int_equal(expression_parse(&expression, text, NULL, &fault), 0);
	for (size_t i = 0; i < expression.count; i++) {
		struct step *step = &expression.steps[i];

		if (step->kind == STEP_EVENT) {
			step->kind = STEP_ROW;
			step->row = (unsigned)(step->name[0] - 'a');
		}
	}
	result = expression_evaluate(&expression, input, inputs);
	expression_free(&expression);
	return (result);
}

static void
operators_bind_as_in_arithmetic(void **state)
{
	static const struct {
		const char *text;
		double value;
	} cases[] = { { "1 + 2 * 3", 7 }, { "(1+2)*3", 9 }, { "8 - 4 - 2", 2 },
		{ "8-4-2", 2 }, { "8/4/2", 1 }, { "-2 * -3", 6 },
		{ "1 - -1", 2 }, { "1e3 * .5", 500 }, { "0x10", 16 },
		{ "MAX (1, min(5, 2 + 1)) * 2", 6 }, { "1 + 1 > 1", 1 },
		{ "2 < 2", 0 }, { "2 <= 2", 1 }, { "1 > = 2", 0 },
		{ "1 | 1 & 0", 1 }, { "1 | 1 ^ 1", 1 }, { "1 ^ 1 & 0", 1 },
		{ "2 ^ 3", 0 }, { "3 > 2 && 2 > 3", 0 },
		{ "1 + 2 if 0 else 3 + 4", 7 },
		{ "1 if 0 else 2 if 1 else 3", 2 }, { "5 if 1 else 1 / 0", 5 },
		{ "d_ratio(3, 0) + d_ratio(3, 2)", 1.5 } };

	(void)state;
	for (size_t i = 0; i < nitems(cases); i++) {
		struct metric_value got = evaluate(cases[i].text, NULL);

		assert_int_equal(got.state, COUNT_EXACT);
		assert_true(got.range.value == cases[i].value);
		assert_true(got.range.low == got.range.high);
	}
}

static void
a_name_keeps_its_dashes_and_modifiers(void **state)
{
	static const char *const names[] = { "L1-dcache-loads:u", "a.b:c=1",
		NULL, "cpu/event=1,umask=2/", "x-y", NULL, NULL };
	struct expression expression = { 0 };
	struct fault fault;

	(void)state;
	assert_int_equal(
	    expression_parse(&expression,
		"L1-dcache-loads:u - a.b:c=1-\"cpu/event=1,umask=2/\"/$x-y",
		NULL, &fault),
	    0);
	assert_int_equal(expression.count, nitems(names));
	for (size_t i = 0; i < nitems(names); i++)
		if (names[i] != NULL)
			assert_string_equal(expression.steps[i].name, names[i]);
	assert_int_equal(expression.steps[4].kind, STEP_REFERENCE);
	expression_free(&expression);
}

static void
assert_refused(const char *text, const char *reason)
{
	struct expression expression = { 0 };
	struct fault fault;

	assert_int_equal(expression_parse(&expression, text, NULL, &fault), -1);
	if (strstr(fault.message, reason) == NULL)
		fail_msg("%.40s gave: %s", text, fault.message);
	expression_free(&expression);
}

static void
mistakes_are_refused_with_their_place(void **state)
{
	static const char *const cases[][2] = { { "1 +", "end of the line" },
		{ "(1", "\")\"" }, { "1)", "at \")\"" }, { "a b", "at \"b\"" },
		{ "4k", "a number such" }, { "1,5", "at \",5\"" },
		{ "1.2.3", "a number such" }, { "1e999", "a number such" },
		{ "\"a", "not closed" }, { "\"\"", "a name" },
		{ "$", "a name" }, { "min(1)", "\",\"" },
		{ "min(1,2,3)", "\")\"" }, { "sqrt(2)", "min or max" },
		{ "has_event(1)", "takes one event" },
		{ "2 % 3", "at \"% 3\"" } };
	char text[5002] = "";

	(void)state;
	for (size_t i = 0; i < nitems(cases); i++)
		assert_refused(cases[i][0], cases[i][1]);
	for (const char *mark = "(-"; *mark != '\0'; mark++)
		assert_refused(memset(text, *mark, sizeof(text) - 1), "nests");
	for (size_t i = 0; i < sizeof(text) - 1; i++)
		text[i] = "1+"[i % 2];
	assert_refused(text, "more than 2048");
}

static void
the_worst_input_decides_the_state(void **state)
{
	const struct metric_value inputs[] = { { COUNT_ESTIMATED, { 4, 0, 8 },
						   NULL, "a", 1 },
		{ COUNT_PARTIAL, { 2, 2, INFINITY }, "a gap", "b", 2 },
		{ COUNT_UNSUPPORTED, { 0, 0, INFINITY }, "no PMU", "c", 3 } };
	struct metric_value got = evaluate("a / b", inputs);

	(void)state;
	assert_int_equal(got.state, COUNT_PARTIAL);
	assert_true(got.range.low == 0 && got.range.high == 4);
	got = evaluate("1 / a", inputs);
	assert_true(got.range.low == 0.125 && got.range.high == INFINITY);
	assert_string_equal(evaluate("b / c", inputs).reason, "no PMU");
	got = evaluate("max(0, 1 / (a - 4))", inputs);
	assert_int_equal(got.state, COUNT_UNCOUNTED);
	assert_string_equal(got.reason, "its divisor is zero");
	assert_int_equal(
	    evaluate("1e300 * 1e300", inputs).state, COUNT_UNCOUNTED);
}

/* Small whole numbers: bounds of zero and truths on a bound are common. */
static double
roll(unsigned short seed[3], double most)
{
	return (floor(erand48(seed) * (most + 1)));
}

static void
bounds_hold_any_truth_within_the_inputs_bounds(void **state)
{
	static const char *const texts[] = { "a / b", "(a - b) / c",
		"a / (b - c)", "-a / -b", "(a - 3) * (b - c)", "a / b * c",
		"max(0, 1 - (a + b) / c)", "min(a / b, c - a)", "c / (a / b)",
		"a if b > c else 2 * b", "d_ratio(a, b)",
		"(a < b | c < 2) * c" };
	unsigned short seed[3] = { 1, 2, 3 };
	int checked = 0;

	(void)state;
	for (size_t trial = 0; trial < 90000; trial++) {
		struct metric_value guesses[INPUTS] = { 0 },
				    truths[INPUTS] = { 0 };
		struct metric_value guess, truth;

		for (int i = 0; i < INPUTS; i++) {
			double low = roll(seed, 4), width = roll(seed, 4);

			guesses[i].range =
			    (struct interval){ low + roll(seed, width), low,
				    roll(seed, 7) == 0 ? INFINITY :
							 low + width };
			truths[i].range =
			    interval_point(low + roll(seed, width));
		}
		guess = evaluate(texts[trial % nitems(texts)], guesses);
		truth = evaluate(texts[trial % nitems(texts)], truths);
		if (guess.state == COUNT_UNCOUNTED ||
		    truth.state == COUNT_UNCOUNTED)
			continue;
		assert_true(guess.range.low <=
		    fmin(guess.range.value, truth.range.value));
		assert_true(guess.range.high >=
		    fmax(guess.range.value, truth.range.value));
		checked++;
	}
	assert_true(checked > 60000);
}

static struct metric_value
estimate(double value, double error, uint64_t running_ns)
{
	return ((struct metric_value){ .state = COUNT_ESTIMATED,
	    .range = { value, value - error, value + error },
	    .running_ns = running_ns });
}

static void
assert_bounds(const char *text, const struct metric_value inputs[INPUTS],
    double low, double high)
{
	struct interval got = evaluate(text, inputs).range;

	if (fabs(got.low - low) > 1e-9 || fabs(got.high - high) > 1e-9)
		fail_msg("%s is within %g to %g", text, got.low, got.high);
}

static void
errors_add_as_squares_unless_turns_were_shared(void **state)
{
	const struct metric_value inputs[] = { estimate(20, 3, 1),
		estimate(24, 4, 2), estimate(10, 1, 2) };

	(void)state;
	assert_bounds("a + b", inputs, 39, 49);
	assert_bounds("b - c", inputs, 9, 19);
	assert_bounds("(a + b) - b", inputs, 17, 23);
	assert_bounds("max(0, a - b)", inputs, 0, 1);
	assert_bounds("c if a > b else 100", inputs, 9, 100);
	assert_bounds("c if a > c else 100", inputs, 9, 11);
	assert_true(isinf(evaluate("c / (b - a)", inputs).range.high));
}

static double
normal(unsigned short seed[3])
{
	return (
	    sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed)));
}

/* Every other trial, a and b share their turns and err in opposite ways. */
static void
intervals_hold_95_percent_of_the_time(void **state)
{
	static const char *const texts[] = { "a / (a + b + c)",
		"max(0, 1 - (a + b) / c)", "(a - b) * c", "min(a, b) + c",
		"a / b * max(0, c - 2 * a)", "a + b if a < b else c" };
	static const double counts[INPUTS] = { 100, 105, 210 };
	const int trials = 4000;
	unsigned short seed[3] = { 4, 5, 6 };
	struct metric_value truths[INPUTS] = { 0 }, guesses[INPUTS];

	(void)state;
	for (int i = 0; i < INPUTS; i++)
		truths[i].range = interval_point(counts[i]);
	for (size_t t = 0; t < nitems(texts); t++) {
		double truth = evaluate(texts[t], truths).range.value,
		       error = 0;
		struct interval got;
		int held = 0;

		for (int trial = 0; trial < trials; trial++) {
			for (int i = 0; i < INPUTS; i++) {
				bool shared = i == 1 && trial % 2 == 1;

				error = shared ? -error : normal(seed);
				guesses[i] =
				    estimate(counts[i] * (1 + error / 10),
					counts[i] * 0.196,
					shared ? 0 : (uint64_t)i);
			}
			got = evaluate(texts[t], guesses).range;
			held += got.low <= truth && truth <= got.high;
		}
		if (held < 0.94 * trials)
			fail_msg("%s held %d of %d", texts[t], held, trials);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operators_bind_as_in_arithmetic),
		cmocka_unit_test(a_name_keeps_its_dashes_and_modifiers),
		cmocka_unit_test(mistakes_are_refused_with_their_place),
		cmocka_unit_test(
		    errors_add_as_squares_unless_turns_were_shared),
		cmocka_unit_test(intervals_hold_95_percent_of_the_time),
		cmocka_unit_test(the_worst_input_decides_the_state),
		cmocka_unit_test(
		    bounds_hold_any_truth_within_the_inputs_bounds),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
