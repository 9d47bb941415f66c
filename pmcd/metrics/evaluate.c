/* SPDX-License-Identifier: BSD-2-Clause */

/* Computes a metric's value and bounds from those of its events. */

#include <assert.h>
#include <math.h>

#include "metrics/expression.h"

/* Leaves the result in a and returns NULL, or returns why there is none. */
static const char *
apply(const struct step *step, struct interval *a, struct interval b)
{
	if (step->apply == interval_divide && b.value == 0)
		return ("its divisor is zero");
	*a = step->apply(*a, b);
	return (isfinite(a->value) ? NULL : "its value is too large");
}

struct metric_value
expression_evaluate(const struct expression *expression,
    struct metric_value (*input)(unsigned, const void *), const void *argument)
{
	struct metric_value worst = { .state = COUNT_EXACT }, figure;
	struct interval stack[STEPS_MAX], *top = stack;
	const char *failure = NULL;

	*top = interval_point(0);
	for (size_t i = 0; i < expression->count; i++) {
		const struct step *step = &expression->steps[i];

		if (step->kind == STEP_ROW) {
			figure = input(step->row, argument);
			if (figure.state > worst.state)
				worst = figure;
			*++top = figure.range;
		} else if (step->kind == STEP_NUMBER) {
			*++top = interval_point(step->number);
		} else {
			assert(step->kind == STEP_OPERATOR && top > stack + 1);
			top--;
			if (failure == NULL)
				failure = apply(step, top, top[1]);
		}
	}
	if (failure != NULL && worst.state <= COUNT_PARTIAL)
		return ((struct metric_value){
		    .state = COUNT_UNCOUNTED, .reason = failure });
	worst.range = *top;
	return (worst);
}
