/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Adds a metric to a request: expands its formula for the host's PMU, and gives
 * each of its events a row in the request's list.
 */

#include <stdlib.h>
#include <string.h>

#include "metrics/metric.h"

#define REFERENCES_MAX 16 /* levels of nesting */

/* A metric while it is expanded.  Its rows index the builder's own events. */
struct builder {
	const struct metric_request
	    *request; /* if NULL, events are not parsed */
	struct expression expression;
	struct event_list events;
	bool pmu_named[STEPS_MAX]; /* for each step: its text chose a core type
				    */
	unsigned lacking; /* the core types that lack another of its events */
	bool other_cpus;  /* it failed as it has no formula for this PMU */
	struct fault *fault;
};

static int
append(struct builder *builder, struct step step)
{
	return (expression_append(&builder->expression, step, builder->fault));
}

/* A name that means several events, as an uncore PMU's may, is their sum. */
static int
expand_event(struct builder *builder, const char *text)
{
	const struct step add = { .kind = STEP_OPERATOR,
		.apply = interval_add };
	unsigned first = (unsigned)builder->events.count, types = 0;
	bool named = strncmp(text, "cpu_", strlen("cpu_")) == 0 &&
	    strchr(text, '/') != NULL;

	if (builder->request == NULL)
		return (append(builder, (struct step){ .kind = STEP_ROW }));
	if (event_parse_loose(&builder->events, text, builder->request->tracing,
		builder->fault) == -1)
		return (-1);
	for (unsigned row = first; row < builder->events.count; row++) {
		const struct encoding *encoding =
		    &builder->events.specs[row].encoding;

		if (append(builder,
			(struct step){ .kind = STEP_ROW, .row = row }) == -1)
			return (-1);
		builder->pmu_named[builder->expression.count - 1] = named;
		if (row > first && append(builder, add) == -1)
			return (-1);
		if (encoding->class == EVENT_CORE)
			types |= encoding_core_types(encoding);
	}
	if (types != 0 && !named)
		builder->lacking |= ~types;
	return (0);
}

/*
 * A ratio of one core type's count to all types' would be wrong, so a metric
 * leaves out the types that lack any of its events, unless its formula names
 * them.
 */
static int
keep_to_common_core_types(struct builder *builder)
{
	for (size_t i = 0; i < builder->expression.count; i++) {
		struct step *step = &builder->expression.steps[i];
		struct event_spec *spec;
		unsigned types;

		if (step->kind != STEP_ROW || builder->pmu_named[i])
			continue;
		spec = &builder->events.specs[step->row];
		types = encoding_core_types(&spec->encoding);
		if (spec->encoding.class != EVENT_CORE ||
		    (types & builder->lacking) == 0)
			continue;
		if (~builder->lacking == 0)
			return (fail(builder->fault, FAULT_UNSUPPORTED,
			    "no kind of core here has all of its events"));
		if ((types &= ~builder->lacking) == 0)
			*step = (struct step){ .kind = STEP_NUMBER };
		else if (arch_limit_core_types(
			     spec, types, true, builder->fault) == -1)
			return (-1);
	}
	return (0);
}

static int
expand(struct builder *builder, const struct definition *definition, int depth)
{
	const struct arch_pmu pmu = arch_host_pmu();
	const struct formula *formula = definition_formula(definition, &pmu);
	struct fault *fault = builder->fault;
	int result = 0;

	if (definition->problem[0] != '\0')
		return (fail(fault, FAULT_PARAMS, "%s", definition->problem));
	if ((builder->other_cpus = formula == NULL))
		return (fail(fault, FAULT_UNSUPPORTED,
		    "it has no formula for this CPU (%s, %s); pmcd-metrics(5) "
		    "shows how to add one",
		    pmu.title, pmu.name));
	if (depth > REFERENCES_MAX)
		return (fail(fault, FAULT_PARAMS,
		    "%s: references nest more than %d deep", definition->origin,
		    REFERENCES_MAX));
	for (size_t i = 0; i < formula->expression.count && result == 0; i++) {
		const struct step *step = &formula->expression.steps[i];

		if (step->kind == STEP_REFERENCE)
			result = expand(builder, step->target, depth + 1);
		else if (step->kind != STEP_EVENT)
			result = append(builder, *step);
		else if ((result = expand_event(builder, step->name)) == -1)
			fault_set(fault, fault->kind, "%s (%s)", fault->message,
			    definition->origin);
	}
	return (result);
}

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
 * Moves the builder's events to the request, and its expression to the metric.
 * Each event is checked first, because narrowing can make two events the same.
 */
static int
move_to_request(struct builder *builder, struct metric *metric)
{
	const struct metric_request *request = builder->request;

	for (size_t i = 0; i < builder->expression.count; i++) {
		struct step *step = &builder->expression.steps[i];
		struct event_spec *spec;

		if (step->kind != STEP_ROW)
			continue;
		spec = &builder->events.specs[step->row];
		if (request->check_event != NULL &&
		    request->check_event(
			spec, request->argument, builder->fault) == -1)
			return (-1);
		metric->narrowed |= spec->narrowed;
		if (place_event(request->events, spec, &step->row,
			builder->fault) == -1)
			return (-1);
	}
	metric->expression = builder->expression;
	builder->expression = (struct expression){ 0 };
	return (0);
}

static int
fill(struct metric *metric, struct builder *builder,
    const struct definition *definition)
{
	struct fault *fault = builder->fault;

	strlcpy(metric->name, definition->name, sizeof(metric->name));
	if (definition->unit != NULL &&
	    (metric->unit = strdup(definition->unit)) == NULL)
		return (fail_memory(fault));
	if (expand(builder, definition, 0) == 0 &&
	    keep_to_common_core_types(builder) == 0)
		return (move_to_request(builder, metric));
	if (fault->kind == FAULT_DENIED || fault->kind == FAULT_RESOURCES)
		return (-1);
	metric->unsupported = strdup(fault->message);
	return (metric->unsupported == NULL ? fail_memory(fault) : 0);
}

int
metric_add(const struct metric_request *request,
    const struct definition *definition, struct fault *fault)
{
	struct builder builder = { .request = request, .fault = fault };
	struct metric_list *list = request->metrics;
	struct metric *items;
	int result;

	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i].name, definition->name) == 0)
			return (0);
	if (list->count == METRIC_LIST_MAX)
		return (fail(fault, FAULT_PARAMS,
		    "a request takes at most %d metrics", METRIC_LIST_MAX));
	items = reallocarray(list->items, list->count + 1, sizeof(*items));
	if (items == NULL)
		return (fail_memory(fault));
	list->items = items;
	memset(&items[list->count], 0, sizeof(*items));
	if ((result = fill(&items[list->count++], &builder, definition)) == -1)
		fault_set(fault, fault->kind, "metric %s: %s", definition->name,
		    fault->message);
	expression_free(&builder.expression);
	event_list_free(&builder.events);
	return (result);
}

void
metric_list_free(struct metric_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->items[i].unit);
		free(list->items[i].unsupported);
		expression_free(&list->items[i].expression);
	}
	free(list->items);
	*list = (struct metric_list){ 0 };
}

size_t
metric_rows(const struct metric *metric, unsigned rows[STEPS_MAX])
{
	size_t count = 0;

	for (size_t i = 0; i < metric->expression.count; i++) {
		const struct step *step = &metric->expression.steps[i];
		size_t n = 0;

		if (step->kind != STEP_ROW)
			continue;
		while (n < count && rows[n] != step->row)
			n++;
		if (n == count)
			rows[count++] = step->row;
	}
	return (count);
}

bool
metric_is_for_other_cpus(const struct definition *definition)
{
	struct fault fault;
	struct builder builder = { .fault = &fault };

	(void)expand(&builder, definition, 0);
	expression_free(&builder.expression);
	return (builder.other_cpus);
}
