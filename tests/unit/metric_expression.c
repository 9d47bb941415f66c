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

	assert_int_equal(expression_parse(&expression, text, &fault), 0);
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
		{ "MAX (1, min(5, 2 + 1)) * 2", 6 } };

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
		&fault),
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

	assert_int_equal(expression_parse(&expression, text, &fault), -1);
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
		{ "2 ^ 3", "at \"^ 3\"" } };
	char text[2002] = "";

	(void)state;
	for (size_t i = 0; i < nitems(cases); i++)
		assert_refused(cases[i][0], cases[i][1]);
	for (const char *mark = "(-"; *mark != '\0'; mark++)
		assert_refused(memset(text, *mark, sizeof(text) - 1), "nests");
	for (size_t i = 0; i < sizeof(text) - 1; i++)
		text[i] = "1+"[i % 2];
	assert_refused(text, "more than 256");
}

static void
the_worst_input_decides_the_state(void **state)
{
	const struct metric_value inputs[] = { { COUNT_ESTIMATED, { 4, 0, 8 },
						   NULL, "a" },
		{ COUNT_PARTIAL, { 2, 2, INFINITY }, "a gap", "b" },
		{ COUNT_UNSUPPORTED, { 0, 0, INFINITY }, "no PMU", "c" } };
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
		"max(0, 1 - (a + b) / c)", "min(a / b, c - a)", "c / (a / b)" };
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

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operators_bind_as_in_arithmetic),
		cmocka_unit_test(a_name_keeps_its_dashes_and_modifiers),
		cmocka_unit_test(mistakes_are_refused_with_their_place),
		cmocka_unit_test(the_worst_input_decides_the_state),
		cmocka_unit_test(
		    bounds_hold_any_truth_within_the_inputs_bounds),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
