/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Computes a metric's value and bounds from those of its events.
 *
 * Interval arithmetic gives bounds that are safe but wide: it lets an event be
 * high in one part of a formula and low in another, and lets all events err to
 * the full at once.  So for estimates the formula is evaluated twice more, at
 * the likeliest counts that would make it too high and too low.  Events that
 * shared their turns on the counters may err together, so their effects add up.
 * The effects of separate turns are independent, and add as squares.
 */

#include <assert.h>
#include <math.h>

#include "metrics/expression.h"

/* An input whose count is uncertain. */
struct doubt {
	uint16_t step;
	uint16_t turn; /* the first doubt that shared its turns */
	uint64_t running_ns;
};

struct evaluation {
	const struct expression *expression;
	struct interval results[STEPS_MAX]; /* by interval arithmetic */
	double slopes[STEPS_MAX]; /* of the value, against each step's */
	struct doubt doubts[STEPS_MAX];
	size_t ndoubts;
};

static struct interval
apply(const struct step *step, const struct interval *results)
{
	if (step->kind == STEP_NUMBER)
		return (interval_point(step->number));
	assert(step->kind == STEP_OPERATION);
	return (interval_apply(step->operation, results[step->operands[0]],
	    results[step->operands[1]], results[step->operands[2]]));
}

/*
 * Gives the slopes of an operation that picks one of two operands.  An operand
 * that might be picked has a slope even if it was not, so that a value which is
 * held at a limit still has an interval.
 */
static void
pick_slopes(double slopes[2], const struct interval operands[2], bool first,
    bool second)
{
	first = first && operands[0].low < operands[0].high;
	second = second && operands[1].low < operands[1].high;
	slopes[0] = !first ? 0 : second ? 0.5 : 1;
	slopes[1] = !second ? 0 : first ? 0.5 : 1;
}

/* Gives the slopes of an operation's result against its first two operands. */
static void
step_slopes(
    const struct step *step, const struct interval *results, double slopes[2])
{
	const struct interval a = results[step->operands[0]],
			      b = results[step->operands[1]],
			      c = results[step->operands[2]], both[] = { a, b };
	enum operation op = step->operation;

	slopes[0] = slopes[1] = 0;
	if (op == OP_ADD || op == OP_SUBTRACT) {
		slopes[0] = 1;
		slopes[1] = op == OP_ADD ? 1 : -1;
	} else if (op == OP_MULTIPLY) {
		slopes[0] = b.value;
		slopes[1] = a.value;
	} else if ((op == OP_DIVIDE || op == OP_RATIO) && b.value != 0) {
		slopes[0] = 1 / b.value;
		slopes[1] = -a.value / b.value / b.value;
	} else if (op == OP_MIN) {
		pick_slopes(slopes, both, a.low < b.high, b.low < a.high);
	} else if (op == OP_MAX) {
		pick_slopes(slopes, both, a.high > b.low, b.high > a.low);
	} else if (op == OP_IF) {
		pick_slopes(slopes, both,
		    c.value != 0 || interval_is_undecided(c),
		    c.value == 0 || interval_is_undecided(c));
	}
}

/* Applies the chain rule, from the result back to the inputs. */
static void
find_slopes(struct evaluation *e)
{
	const struct expression *expression = e->expression;
	double slopes[2];

	for (size_t i = 0; i < expression->count; i++)
		e->slopes[i] = (int)i == expression->result;
	for (int i = expression->result; i >= 0; i--) {
		const struct step *step = &expression->steps[i];

		if (step->kind != STEP_OPERATION || e->slopes[i] == 0)
			continue;
		step_slopes(step, e->results, slopes);
		for (int n = 0; n < 2; n++)
			e->slopes[step->operands[n]] +=
			    e->slopes[i] * slopes[n];
	}
}

/* Returns how far an input can move so as to raise the value, or lower it. */
static double
room_of(const struct evaluation *e, unsigned step, bool raise)
{
	struct interval input = e->results[step];

	return ((e->slopes[step] > 0) == raise ? input.high - input.value :
						 input.low - input.value);
}

/* Moves each input in proportion to its turns' effect.  Fails if none has any.
 */
static bool
move_inputs(const struct evaluation *e, struct interval *moved, bool raise)
{
	const struct doubt *end = e->doubts + e->ndoubts, *d;
	double effects[STEPS_MAX], total = 0;

	for (size_t i = 0; i < e->ndoubts; i++)
		effects[i] = 0;
	for (d = e->doubts; d < end; d++)
		effects[d->turn] +=
		    fabs(e->slopes[d->step] * room_of(e, d->step, raise));
	for (size_t i = 0; i < e->ndoubts; i++)
		total += effects[i] * effects[i];
	if ((total = sqrt(total)) == 0 || !isfinite(total))
		return (false);
	for (size_t i = 0; i < e->expression->count; i++)
		moved[i] = interval_point(e->results[i].value);
	for (d = e->doubts; d < end; d++)
		if (e->slopes[d->step] != 0)
			moved[d->step] = interval_point(moved[d->step].value +
			    room_of(e, d->step, raise) * effects[d->turn] /
				total);
	return (true);
}

/* Returns a narrower bound, or NAN.  A comparison that is in doubt stays so. */
static double
likely_bound(const struct evaluation *e, bool raise)
{
	const struct expression *expression = e->expression;
	struct interval moved[STEPS_MAX];

	if (!move_inputs(e, moved, raise))
		return (NAN);
	for (size_t i = 0; i < expression->count; i++) {
		const struct step *step = &expression->steps[i];

		if (step->kind != STEP_OPERATION)
			continue;
		moved[i] = step->operation == OP_GREATER ||
			step->operation == OP_AT_LEAST ?
		    e->results[i] :
		    apply(step, moved);
	}
	return (raise ? moved[expression->result].high :
			moved[expression->result].low);
}

/* A bound on the wrong side shows that a divisor has passed through zero. */
static void
narrow(struct evaluation *e, struct interval *range)
{
	double low, high;

	find_slopes(e);
	low = likely_bound(e, false);
	high = likely_bound(e, true);
	if (low <= range->value)
		range->low = fmax(range->low, low);
	if (high >= range->value)
		range->high = fmin(range->high, high);
}

static void
add_doubt(struct evaluation *e, size_t step, uint64_t running_ns)
{
	uint16_t turn = 0;

	while (turn < e->ndoubts && e->doubts[turn].running_ns != running_ns)
		turn++;
	e->doubts[e->ndoubts++] =
	    (struct doubt){ (uint16_t)step, turn, running_ns };
}

static const char *
why_no_value(const struct evaluation *e)
{
	for (size_t i = 0; i < e->expression->count; i++) {
		const struct step *step = &e->expression->steps[i];

		if (step->kind == STEP_OPERATION &&
		    step->operation == OP_DIVIDE &&
		    e->results[step->operands[1]].value == 0)
			return ("its divisor is zero");
	}
	return ("its value is too large");
}

struct metric_value
expression_evaluate(const struct expression *expression, metric_input *input,
    const void *argument)
{
	struct metric_value worst = { .state = COUNT_EXACT }, figure;
	struct evaluation e;

	assert((size_t)expression->result < expression->count);
	e.expression = expression;
	e.ndoubts = 0;
	for (size_t i = 0; i < expression->count; i++) {
		const struct step *step = &expression->steps[i];

		if (step->kind != STEP_ROW) {
			e.results[i] = apply(step, e.results);
			continue;
		}
		figure = input(step->row, argument);
		e.results[i] = figure.range;
		if (figure.state > worst.state)
			worst = figure;
		if (figure.state == COUNT_ESTIMATED)
			add_doubt(&e, i, figure.running_ns);
	}
	worst.range = e.results[expression->result];
	if (isnan(worst.range.value) && worst.state <= COUNT_PARTIAL)
		return ((struct metric_value){
		    .state = COUNT_UNCOUNTED, .reason = why_no_value(&e) });
	if (worst.state == COUNT_ESTIMATED)
		narrow(&e, &worst.range);
	return (worst);
}

double
expression_value(const struct expression *expression, metric_input *input,
    const void *argument)
{
	struct interval results[STEPS_MAX];
	struct metric_value figure;

	assert((size_t)expression->result < expression->count);
	for (size_t i = 0; i < expression->count; i++) {
		const struct step *step = &expression->steps[i];

		if (step->kind != STEP_ROW) {
			results[i] = apply(step, results);
			continue;
		}
		figure = input(step->row, argument);
		results[i] = interval_point(
		    figure.state <= COUNT_PARTIAL ? figure.range.value : NAN);
	}
	return (results[expression->result].value);
}
