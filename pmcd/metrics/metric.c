/* SPDX-License-Identifier: BSD-2-Clause */

/* Adds a metric to a request, and gives each of its events a row there. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "metrics/expand.h"
#include "metrics/metric.h"

static bool
same_count(const struct event_spec *a, const struct event_spec *b)
{
	struct encoding x = a->encoding, y = b->encoding;

	if (a->unsupported != NULL || b->unsupported != NULL)
		return (strcmp(a->name, b->name) == 0);
	x.flags |= ENC_PINNED;
	y.flags |= ENC_PINNED;
	return (memcmp(&x, &y, sizeof(x)) == 0 && a->scale == b->scale);
}

/* Finds an event's row, or moves the event to a new one. */
static int
place_event(struct event_list *list, struct event_spec *spec, unsigned *row,
    struct fault *fault)
{
	struct event_spec *specs;

	for (*row = 0; *row < list->count; ++*row)
		if (same_count(&list->specs[*row], spec))
			return (0);
	if (list->count == EVENT_LIST_MAX)
		return (fail(fault, FAULT_LIMIT,
		    "with the metrics' events, the request has more than %d",
		    EVENT_LIST_MAX));
	specs = reallocarray(list->specs, list->count + 1, sizeof(*specs));
	if (specs == NULL)
		return (fail_memory(fault));
	list->specs = specs;
	spec->group = 0;
	specs[list->count++] = *spec;
	*spec = (struct event_spec){ 0 };
	if (arch_lead_events(list, list->count - 1, fault) == -1)
		return (-1);
	*row = (unsigned)list->count - 1;
	return (0);
}

/*
 * Moves the events to the request, and copies the steps to the metric.  Two
 * spellings of an event become one step.
 */
static int
move_to_request(struct metric *metric, struct expansion *x,
    struct event_list *events, struct fault *fault)
{
	uint16_t moved[STEPS_MAX] = { 0 };

	for (size_t i = 0; i < x->expression.count; i++) {
		struct step step = x->expression.steps[i];
		int index;

		if (step.kind == STEP_ROW &&
		    place_event(events, &x->events.specs[step.row], &step.row,
			fault) == -1)
			return (-1);
		for (int n = 0; n < 3; n++)
			step.operands[n] = moved[step.operands[n]];
		if ((index = expression_add(
			 &metric->expression, step, fault)) == -1)
			return (-1);
		moved[i] = (uint16_t)index;
	}
	metric->expression.result = moved[x->expression.result];
	return (0);
}

/* This comes before any is moved, as narrowing can make two events the same. */
static int
check_events(struct metric *metric, struct expansion *x,
    const struct metric_request *request, struct fault *fault)
{
	for (size_t i = 0; i < x->expression.count; i++) {
		const struct step *step = &x->expression.steps[i];
		struct event_spec *spec;

		if (step->kind != STEP_ROW || request->check_event == NULL)
			continue;
		spec = &x->events.specs[step->row];
		if (request->check_event(spec, request->argument, fault) == -1)
			return (-1);
		metric->narrowed |= spec->narrowed;
	}
	return (0);
}

static bool
counts_sibling(const struct event_list *events)
{
	for (size_t i = 0; i < events->count; i++) {
		const struct encoding *encoding = &events->specs[i].encoding;

		if ((encoding->flags & ENC_ANYTHREAD) != 0 &&
		    (encoding_traits(encoding) & CODE_PACKAGE) == 0)
			return (true);
	}
	return (false);
}

/*
 * Before Ice Lake, the formulas for SMT give each thread half of its core's
 * cycles, which is right only for the sum of both.  So other targets get the
 * formula for one thread a core, which is right while the sibling is idle.
 */
static int
expand_for_target(struct metric *metric, struct expansion *x,
    const struct definition *definition, struct fault *fault)
{
	struct expansion again = { .tracing = x->tracing, .smt.ignored = true };
	double smt_on;

	if (expand(x, definition, fault) == -1)
		return (-1);
	if (x->smt.whole_cores)
		return (0);
	if (x->asked_smt && counts_sibling(&x->events)) {
		metric->smt_unreliable = true;
		expansion_free(x);
		*x = again;
		return (expand(x, definition, fault));
	}
	if (!x->per_core)
		return (0);
	if (constant_value("smt-on", x->smt, &smt_on, fault) == -1)
		return (-1);
	metric->smt_unreliable = smt_on != 0;
	return (0);
}

/*
 * A vendor's formula that cannot be used gives way to one that it hides.  If no
 * such formula works either, the fault is still the first one's.
 */
static int
expand_first_usable(struct metric *metric, struct expansion *x,
    const struct definition *definition, struct fault *fault)
{
	const struct expansion start = *x;
	const struct definition *d = definition;
	struct fault later;

	if (expand_for_target(metric, x, definition, fault) == 0)
		return (0);
	while (fault->kind != FAULT_RESOURCES && fault->kind != FAULT_DENIED &&
	    (d = definition_next_hidden(definition, d)) != NULL) {
		expansion_free(x);
		*x = start;
		metric->smt_unreliable = false;
		if (expand_for_target(metric, x, d, &later) == 0)
			return (0);
		if (later.kind == FAULT_RESOURCES)
			*fault = later;
	}
	return (-1);
}

static int
copy_text(char **to, const char *text, struct fault *fault)
{
	return (text != NULL && (*to = strdup(text)) == NULL ?
		fail_memory(fault) :
		0);
}

/* Returns the name that a metric has in a list, however it is referred to. */
static const char *
proper_name(const char *name)
{
	const struct definition *found = definition_find(name);

	return (found != NULL ? found->name : name);
}

static int
copy_threshold(
    struct expression *to, const struct expression *from, struct fault *fault)
{
	if (from->count == 0)
		return (0);
	if ((to->steps = calloc(from->count, sizeof(*to->steps))) == NULL)
		return (fail_memory(fault));
	to->result = from->result;
	for (; to->count < from->count; to->count++) {
		struct step *step = &to->steps[to->count];
		const char *name = from->steps[to->count].name;

		*step = from->steps[to->count];
		if (name != NULL &&
		    copy_text(&step->name, proper_name(name), fault) == -1)
			return (-1);
	}
	return (0);
}

static int
describe(struct metric *metric, const struct definition *d, struct fault *fault)
{
	metric->share = d->share;
	metric->level = d->level;
	for (size_t i = 0; i < d->locate.count; i++)
		if (string_list_add(&metric->locate, d->locate.items[i]) == -1)
			return (fail_memory(fault));
	if (copy_text(&metric->unit, d->unit, fault) == -1 ||
	    (d->parent != NULL &&
		copy_text(
		    &metric->parent_name, proper_name(d->parent), fault) == -1))
		return (-1);
	if (d->problem[0] != '\0')
		return (0);
	return (copy_threshold(&metric->threshold, &d->threshold, fault));
}

static int
fill(struct metric *metric, struct expansion *x,
    const struct metric_request *request, const struct definition *definition,
    bool optional, struct fault *fault)
{
	if (describe(metric, definition, fault) == -1)
		return (-1);
	if (expand_first_usable(metric, x, definition, fault) == 0) {
		if (check_events(metric, x, request, fault) == 0)
			return (
			    move_to_request(metric, x, request->events, fault));
		if (fault->kind != FAULT_DENIED)
			return (-1);
	}
	if (fault->kind == FAULT_RESOURCES ||
	    (fault->kind == FAULT_DENIED && !optional))
		return (-1);
	metric->narrowed = false;
	return (copy_text(&metric->unsupported, fault->message, fault));
}

static bool
is_listed(const struct metric_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i].name, name) == 0)
			return (true);
	return (false);
}

static struct metric *
append(struct metric_list *list, const char *name, struct fault *fault)
{
	struct metric *items, *metric;

	if (list->count == METRIC_LIST_MAX) {
		fault_set(fault, FAULT_PARAMS,
		    "a request takes at most %d metrics", METRIC_LIST_MAX);
		return (NULL);
	}
	items = reallocarray(list->items, list->count + 1, sizeof(*items));
	if (items == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	list->items = items;
	metric = &items[list->count++];
	*metric = (struct metric){ .parent = -1, .limit = NAN };
	strlcpy(metric->name, name, sizeof(metric->name));
	return (metric);
}

int
metric_add(const struct metric_request *request,
    const struct definition *definition, bool optional, struct fault *fault)
{
	struct expansion x = { .tracing = request->tracing,
		.smt.whole_cores = request->whole_cores };
	struct metric_list *list = request->metrics;
	struct metric *metric;
	int result;

	if (is_listed(list, definition->name))
		return (0);
	if ((metric = append(list, definition->name, fault)) == NULL)
		return (-1);
	result = fill(metric, &x, request, definition, optional, fault);
	expansion_free(&x);
	if (result == -1)
		return (fail(fault, fault->kind, "metric %s: %s",
		    definition->name, fault->message));
	if ((list->steps += metric->expression.count) > METRIC_STEPS_MAX)
		return (fail(fault, FAULT_PARAMS,
		    "the metrics come to more than %d operands and operators; "
		    "ask for fewer",
		    METRIC_STEPS_MAX));
	return (0);
}

int
metric_add_unsupported(struct metric_list *list, const char *name,
    const char *why, struct fault *fault)
{
	struct metric *metric;

	if (is_listed(list, name))
		return (0);
	if ((metric = append(list, name, fault)) == NULL)
		return (-1);
	return (copy_text(&metric->unsupported, why, fault));
}

void
metric_list_free(struct metric_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct metric *metric = &list->items[i];

		free(metric->unit);
		free(metric->unsupported);
		free(metric->parent_name);
		string_list_free(&metric->locate);
		expression_free(&metric->expression);
		expression_free(&metric->threshold);
	}
	free(list->items);
	*list = (struct metric_list){ 0 };
}

size_t
metric_rows(const struct metric *metric, unsigned rows[STEPS_MAX])
{
	size_t count = 0;

	for (size_t i = 0; i < metric->expression.count; i++)
		if (metric->expression.steps[i].kind == STEP_ROW)
			rows[count++] = metric->expression.steps[i].row;
	return (count);
}

bool
metric_is_for_other_cpus(const struct definition *definition)
{
	struct expansion x = { .trial = true };
	struct fault fault;

	if (definition->author == AUTHOR_VENDOR)
		return (false);
	(void)expand(&x, definition, &fault);
	expansion_free(&x);
	return (x.other_cpus);
}
