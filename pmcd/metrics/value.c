/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps a metric's value within its limits, and judges it by its threshold. */

#include <math.h>
#include <string.h>

#include "metrics/metric.h"

#define SHARE_MAX 100
#define SHARE_SLACK 0.5 /* by which a share may pass a limit with no remark */

/* What the rows of a threshold are worked out from. */
struct judgement {
	const struct metric_list *list;
	metric_input *input;
	const void *argument;
};

/* Returns the index of a metric, or the list's count. */
static unsigned
index_of(const struct metric_list *list, const char *name)
{
	unsigned i = 0;

	while (i < list->count && !syntax_same(list->items[i].name, name))
		i++;
	return (i);
}

/* Looks for "self > number" or "self / divisor > number" in a threshold. */
static double
find_limit(const struct expression *threshold, unsigned self)
{
	const struct step *steps = threshold->steps;

	for (const struct step *s = steps; s < steps + threshold->count; s++) {
		const struct step *left = &steps[s->operands[0]];
		const struct step *right = &steps[s->operands[1]];
		double factor = 1;

		if (s->kind != STEP_OPERATION || right->kind != STEP_NUMBER ||
		    (s->operation != OP_GREATER && s->operation != OP_AT_LEAST))
			continue;
		if (left->kind == STEP_OPERATION &&
		    left->operation == OP_DIVIDE &&
		    steps[left->operands[1]].kind == STEP_NUMBER) {
			factor = steps[left->operands[1]].number;
			left = &steps[left->operands[0]];
		}
		if (left->kind == STEP_ROW && left->row == self)
			return (right->number * factor);
	}
	return (NAN);
}

void
metric_link(struct metric_list *list)
{
	for (unsigned m = 0; m < list->count; m++) {
		struct metric *metric = &list->items[m];

		if (metric->parent_name != NULL &&
		    index_of(list, metric->parent_name) < list->count)
			metric->parent =
			    (int)index_of(list, metric->parent_name);
		for (size_t i = 0; i < metric->threshold.count; i++) {
			struct step *step = &metric->threshold.steps[i];

			if (step->kind != STEP_REFERENCE)
				continue;
			step->kind = STEP_ROW;
			step->row = index_of(list, step->name);
		}
		if (metric->threshold.count > 0)
			metric->limit = find_limit(&metric->threshold, m);
	}
}

/* NAN stays as it is. */
static double
within_share(double value)
{
	return (value < 0 ? 0 : value > SHARE_MAX ? SHARE_MAX : value);
}

/* Returns what a reader should know of an exact or estimated value, or NULL. */
static const char *
remark_on(const struct metric *metric, struct interval range)
{
	if (metric->smt_unreliable)
		return (
		    "SMT is on, so it is right only if the core's other "
		    "thread was idle; root can measure whole cores with -a");
	if (metric->share && range.low > SHARE_MAX + SHARE_SLACK)
		return (
		    "its formula gives more than 100%, as its events do not "
		    "measure quite the same thing");
	if (metric->share && range.high < -SHARE_SLACK)
		return ("its formula gives less than 0%, as its events do not "
			"measure quite the same thing");
	return (NULL);
}

struct metric_value
metric_evaluate(
    const struct metric *metric, metric_input *input, const void *argument)
{
	struct metric_value value = { .state = COUNT_UNSUPPORTED,
		.reason = metric->unsupported };

	if (metric->unsupported != NULL)
		return (value);
	value = expression_evaluate(&metric->expression, input, argument);
	if (value.state <= COUNT_ESTIMATED) {
		value.reason = remark_on(metric, value.range);
		value.event = NULL;
	}
	if (metric->share)
		value.range =
		    (struct interval){ within_share(value.range.value),
			    within_share(value.range.low),
			    within_share(value.range.high) };
	return (value);
}

static struct metric_value
read_metric(unsigned index, const void *argument)
{
	const struct judgement *j = argument;
	const struct metric *metric = j->list->items + index;
	double value = NAN;

	if (index < j->list->count && metric->unsupported == NULL) {
		value = expression_value(
		    &metric->expression, j->input, j->argument);
		if (metric->share)
			value = within_share(value);
	}
	return ((struct metric_value){ .range = interval_point(value) });
}

int
metric_is_over(const struct metric_list *list, unsigned index,
    metric_input *input, const void *argument)
{
	const struct expression *threshold = &list->items[index].threshold;
	const struct judgement j = { list, input, argument };
	double met;

	if (threshold->count == 0 || isnan(read_metric(index, &j).range.value))
		return (-1);
	met = expression_value(threshold, read_metric, &j);
	return (isnan(met) ? -1 : met != 0);
}
