/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Writes a definition's references, constants and events out for the host. Each
 * function that expands returns the step that has its result, or -1.
 */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "events/core_types.h"
#include "metrics/expand.h"

#define REFERENCES_MAX 32 /* levels of nesting */
#define DEPTH_MAX 1024	  /* of the recursion, through all references */
#define VISITS_MAX 65536  /* steps that are looked at for one metric */

/* One formula while it is expanded. */
struct frame {
	const struct definition *definition;
	const struct step *steps;
	int *done; /* for each step, one more than its result, or 0 */
};

static int expand_step(struct expansion *, const struct frame *, unsigned);
static int expand_definition(
    struct expansion *, const struct definition *, bool scaled);

static int
add_number(struct expansion *x, double number)
{
	return (expression_add_number(&x->expression, number, x->fault));
}

static bool
names_core_type(const char *text)
{
	return (strncmp(text, "cpu_", strlen("cpu_")) == 0 &&
	    strchr(text, '/') != NULL);
}

/* Returns the first of the events that a text means, and adds them if new. */
static int
find_events(struct expansion *x, const char *text)
{
	size_t first = 0;
	unsigned types = 0;

	for (; first < x->texts.count; first++)
		if (strcmp(x->texts.items[first], text) == 0)
			return ((int)first);
	if (event_parse_loose(&x->events, text, x->tracing, x->fault) == -1)
		return (-1);
	for (size_t row = first; row < x->events.count; row++) {
		const struct encoding *encoding =
		    &x->events.specs[row].encoding;

		if (string_list_add(&x->texts, text) == -1)
			return (fail_memory(x->fault));
		if (encoding->class == EVENT_CORE)
			types |= encoding_core_types(encoding);
	}
	if (types != 0 && !names_core_type(text))
		x->lacking |= ~types;
	return ((int)first);
}

/* A name that means several events, as an uncore PMU's may, is their sum. */
static int
expand_event(struct expansion *x, const struct step *step)
{
	struct step row = { .kind = STEP_ROW };
	int first = x->trial ? 0 : find_events(x, step->name), sum;

	if (first == -1)
		return (-1);
	row.row = (unsigned)first;
	sum = expression_add(&x->expression, row, x->fault);
	while (step->kind == STEP_EVENT && ++row.row < x->texts.count &&
	    strcmp(x->texts.items[row.row], step->name) == 0)
		sum = expression_add_operation(&x->expression, OP_ADD, sum,
		    expression_add(&x->expression, row, x->fault), x->fault);
	return (sum);
}

/* Asks about an event without counting it. */
static int
expand_question(struct expansion *x, const struct step *step)
{
	struct event_list found = { 0 };
	size_t count = 1;
	bool usable = true;

	if (!x->trial) {
		usable = event_parse_loose(
			     &found, step->name, x->tracing, x->fault) == 0;
		if (!usable &&
		    (step->kind == STEP_INSTANCES ||
			x->fault->kind == FAULT_RESOURCES))
			return (-1);
		usable = usable && found.specs[0].unsupported == NULL;
		count = found.count;
		event_list_free(&found);
	}
	return (add_number(x, step->kind == STEP_INSTANCES ? count : usable));
}

static int
expand_constant(struct expansion *x, const char *name)
{
	double value;

	x->asked_smt |= syntax_same(name, "smt-on") ||
	    syntax_same(name, "threads-per-core");
	if (constant_value(name, x->smt, &value, x->fault) == -1)
		return (-1);
	return (add_number(x, value));
}

/* A user's reference to a vendor's metric is by name, as the CPU can differ. */
static int
expand_reference(
    struct expansion *x, const struct frame *frame, const struct step *step)
{
	const struct definition *target =
	    step->target != NULL ? step->target : definition_find(step->name);

	if (target == NULL)
		return (fail(x->fault, FAULT_UNSUPPORTED,
		    "the vendor's files for this CPU have no metric %.100s (%s)",
		    step->name, frame->definition->origin));
	return (expand_definition(
	    x, target, frame->definition->author != AUTHOR_VENDOR));
}

/* Adds an operation, or its result if that needs no count. */
static int
add_operation(struct expansion *x, struct step step)
{
	const struct step *a = &x->expression.steps[step.operands[0]];
	const struct step *b = &x->expression.steps[step.operands[1]];
	double value = NAN;

	if (a->kind == STEP_NUMBER && b->kind == STEP_NUMBER &&
	    step.operation != OP_IF)
		value =
		    interval_apply(step.operation, interval_point(a->number),
			interval_point(b->number), interval_point(0))
			.value;
	return (isnan(value) ? expression_add(&x->expression, step, x->fault) :
			       add_number(x, value));
}

static int
expand_operation(
    struct expansion *x, const struct frame *frame, struct step step)
{
	int result;

	/* Intel's formulas ask whether a latency is known with "if l >= 0". */
	if (step.operation == OP_AT_LEAST &&
	    frame->steps[step.operands[0]].kind == STEP_MISSING)
		return (add_number(x, 0));
	if (step.operation == OP_IF) {
		const struct step *condition;

		if ((result = expand_step(x, frame, step.operands[2])) == -1)
			return (-1);
		condition = &x->expression.steps[result];
		if (condition->kind == STEP_NUMBER)
			return (expand_step(
			    x, frame, step.operands[condition->number == 0]));
		step.operands[2] = (uint16_t)result;
	}
	for (int n = 0; n < 2; n++) {
		if ((result = expand_step(x, frame, step.operands[n])) == -1)
			return (-1);
		step.operands[n] = (uint16_t)result;
	}
	return (add_operation(x, step));
}

static int
expand_kind(
    struct expansion *x, const struct frame *frame, const struct step *step)
{
	int result;

	switch (step->kind) {
	case STEP_NUMBER:
		return (add_number(x, step->number));
	case STEP_OPERATION:
		return (expand_operation(x, frame, *step));
	case STEP_REFERENCE:
		return (expand_reference(x, frame, step));
	case STEP_CONSTANT:
		return (expand_constant(x, step->name));
	case STEP_MISSING:
		return (fail(x->fault, FAULT_UNSUPPORTED, "%s", step->name));
	case STEP_INSTANCES:
	case STEP_HAS_EVENT:
		result = expand_question(x, step);
		break;
	default:
		result = expand_event(x, step);
	}
	if (result == -1)
		fault_set(x->fault, x->fault->kind, "%s (%s)",
		    x->fault->message, frame->definition->origin);
	return (result);
}

static int
expand_step(struct expansion *x, const struct frame *frame, unsigned index)
{
	if (frame->done[index] != 0)
		return (frame->done[index] - 1);
	if (x->depth == DEPTH_MAX || ++x->visits > VISITS_MAX)
		return (fail(x->fault, FAULT_PARAMS,
		    "%s: with its references written out, the formula is too long",
		    frame->definition->origin));
	x->depth++;
	frame->done[index] = expand_kind(x, frame, &frame->steps[index]) + 1;
	x->depth--;
	return (frame->done[index] - 1);
}

static int
no_formula(struct expansion *x, const struct arch_pmu *pmu)
{
	x->other_cpus = true;
	return (fail(x->fault, FAULT_UNSUPPORTED,
	    "it has no formula for this CPU (%s, %s); pmcd-metrics(5) shows "
	    "how to add one",
	    pmu->title, pmu->name));
}

static int
expand_definition(struct expansion *x, const struct definition *d, bool scaled)
{
	const struct arch_pmu pmu = arch_host_pmu();
	const struct formula *formula = definition_formula(d, &pmu);
	struct frame frame = { .definition = d };
	int result;

	if (d->problem[0] != '\0')
		return (fail(x->fault, FAULT_PARAMS, "%s", d->problem));
	if (formula == NULL)
		return (no_formula(x, &pmu));
	if (x->references > REFERENCES_MAX)
		return (fail(x->fault, FAULT_PARAMS,
		    "%s: references nest more than %d deep", d->origin,
		    REFERENCES_MAX));
	frame.steps = formula->expression.steps;
	frame.done = calloc(formula->expression.count, sizeof(*frame.done));
	if (frame.done == NULL)
		return (fail_memory(x->fault));
	x->lacking |= d->other_types;
	x->per_core |= d->per_core;
	x->references++;
	result = expand_step(x, &frame, (unsigned)formula->expression.result);
	x->references--;
	free(frame.done);
	if (result == -1 || !scaled || d->scale == 1)
		return (result);
	return (expression_add_operation(&x->expression, OP_MULTIPLY, result,
	    add_number(x, d->scale), x->fault));
}

/*
 * A ratio of one core type's count to all types' would be wrong, so a metric
 * leaves out the types that lack any of its events, unless its formula names
 * them.
 */
static int
keep_to_common_core_types(struct expansion *x)
{
	for (size_t i = 0; i < x->expression.count; i++) {
		struct step *step = &x->expression.steps[i];
		struct event_spec *spec;
		unsigned types;

		if (step->kind != STEP_ROW ||
		    names_core_type(x->texts.items[step->row]))
			continue;
		spec = &x->events.specs[step->row];
		types = encoding_core_types(&spec->encoding);
		if (spec->encoding.class != EVENT_CORE ||
		    (types & x->lacking) == 0)
			continue;
		if (~x->lacking == 0)
			return (fail(x->fault, FAULT_UNSUPPORTED,
			    "no kind of core here has all of its events"));
		if ((types &= ~x->lacking) == 0)
			*step = (struct step){ .kind = STEP_NUMBER };
		else if (core_types_limit(spec, types, true, x->fault) == -1)
			return (-1);
	}
	return (0);
}

int
expand(struct expansion *x, const struct definition *d, struct fault *fault)
{
	x->fault = fault;
	if ((x->expression.result = expand_definition(x, d, true)) == -1)
		return (-1);
	return (x->trial ? 0 : keep_to_common_core_types(x));
}

void
expansion_free(struct expansion *x)
{
	expression_free(&x->expression);
	event_list_free(&x->events);
	string_list_free(&x->texts);
}
