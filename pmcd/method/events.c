/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The methods that describe what can be counted: events.list, metrics.list and
 * events.plan, each of which takes many short turns, and events.reload.
 */

#include <stdlib.h>

#include "access/access.h"
#include "base/log.h"
#include "events/data_file.h"
#include "events/period.h"
#include "events/search.h"
#include "method/pmu.h"
#include "method/table.h"
#include "session/spec.h"
#include "source/backend.h"

#define PATTERN_MAX 256
#define NAMES_PER_STEP 4

/* One call of events.list or metrics.list. */
struct listing {
	struct call *call;
	const char *pattern;
	bool tracing;	  /* the caller may see tracepoints */
	size_t start;	  /* the length of the reply before the first row */
	unsigned reloads; /* data_file_reloads at the first row */
	struct backend_trial trial;
	struct walk walk;
	const struct definition *latest; /* the metric that was last seen */
};

/* One call of events.plan. */
struct plan {
	struct event_parser parser;
	struct event_list events;
};

int (*method_load_files)(const struct config *);

static void
free_listing(void *state)
{
	struct listing *listing = state;

	walk_free(&listing->walk);
	free(listing);
}

/* Empties a listing, so that all its rows come from the same files. */
static void
rewind_listing(struct listing *listing, struct call *call)
{
	bool tracing = access_has(&call->conn->peer, RIGHT_TRACEPOINTS);

	walk_free(&listing->walk);
	*listing =
	    (struct listing){ .pattern = param_string(call->params, "pattern"),
		    .tracing = tracing,
		    .start = listing->start,
		    .reloads = data_file_reloads,
		    .walk.tracing = tracing };
	call->result.end = call->result.start + listing->start;
}

/* Begins a listing as the array of that name, or finds the one under way. */
static struct listing *
resume_listing(struct call *call, const char *key)
{
	const char *pattern = param_string(call->params, "pattern");
	struct listing *listing = call->state;

	if (pattern != NULL && strlen(pattern) > PATTERN_MAX) {
		fault_set(&call->fault, FAULT_PARAMS,
		    "\"pattern\" may be at most %d bytes long", PATTERN_MAX);
		return (NULL);
	}
	if (listing == NULL) {
		if ((listing = calloc(1, sizeof(*listing))) == NULL) {
			(void)fail_memory(&call->fault);
			return (NULL);
		}
		jw_array(&call->result, key);
		listing->start = buf_length(&call->result);
	}
	if (call->state == NULL || listing->reloads != data_file_reloads)
		rewind_listing(listing, call);
	call->state = listing;
	call->release = free_listing;
	/* The call moves in memory after its first turn. */
	listing->call = call;
	return (listing);
}

/* Why the caller cannot count an event, or NULL.  The fault may hold it. */
static const char *
find_obstacle(
    struct listing *listing, struct event_spec spec, struct fault *fault)
{
	if (spec.unsupported != NULL)
		return (spec.unsupported);
	if (access_check_event(&listing->call->conn->peer, &spec, fault) == -1)
		return (fault->message);
	if (spec.unsupported == NULL)
		return (backend_obstacle(&listing->trial, &spec.encoding));
	fault_set(fault, FAULT_UNSUPPORTED, "%s", spec.unsupported);
	free(spec.unsupported);
	return (fault->message);
}

static void
write_availability(struct buf *out, const char *obstacle)
{
	jw_bool(out, "available", obstacle == NULL);
	jw_optional(out, "reason", obstacle);
}

static void
write_warnings(struct buf *out, const char *(*problem)(size_t))
{
	jw_array(out, "warnings");
	for (size_t n = 0; problem(n) != NULL; n++)
		jw_string(out, NULL, problem(n));
	jw_array_end(out);
}

/* Returns the mistakes in the event files, after any lack of a match. */
static const char *
file_warning(size_t n)
{
	static struct fault lack;

	if (!event_has_maps() || !event_lacks_files(&lack))
		return (event_problem(n));
	return (n == 0 ? lack.message : event_problem(n - 1));
}

static void
write_periods(struct buf *out, struct periods periods)
{
	jw_object(out, "period");
	jw_count(out, "default", periods.usual);
	jw_count(out, "min", periods.min);
	jw_count(out, "max", periods.max);
	jw_object_end(out);
}

static void
write_event(const struct event_info *info, void *arg)
{
	struct listing *listing = arg;
	struct buf *out = &listing->call->result;
	struct fault fault;

	jw_object(out, NULL);
	jw_string(out, "name", info->name);
	jw_optional(out, "alias", info->alias);
	jw_optional(out, "kind", info->kind);
	jw_optional(out, "description", info->description);
	write_availability(out, find_obstacle(listing, *info->spec, &fault));
	if (info->spec->unit[0] != '\0') {
		json_t *scale = json_real(info->spec->scale);

		jw_string(out, "unit", info->spec->unit);
		jw_value(out, "scale", scale);
		json_decref(scale);
	}
	if (period_obstacle(info->spec) == NULL)
		write_periods(out, period_limits(info->spec));
	pmu_write_codes(out, &info->spec->encoding);
	jw_object_end(out);
}

int
method_events_list(struct call *call)
{
	unsigned shortages = fault_shortages();
	struct listing *listing = resume_listing(call, "events");
	bool more = true;

	if (listing == NULL)
		return (-1);
	for (int n = 0; n < NAMES_PER_STEP && more; n++)
		more = event_list_step(
		    &listing->walk, listing->pattern, write_event, listing);
	if (fault_since(shortages, &call->fault) == -1)
		return (-1);
	if (more)
		return (CALL_AGAIN);
	jw_array_end(&call->result);
	if (file_warning(0) != NULL)
		write_warnings(&call->result, file_warning);
	return (0);
}

int
method_events_reload(struct call *call)
{
	unsigned shortages = fault_shortages();

	if (method_load_files(&config) == -1)
		return (fail(&call->fault, FAULT_INTERNAL,
		    "the metrics could not be loaded again; the daemon's log "
		    "says why"));
	event_load_files();
	log_info("read the event and metric files again");
	write_warnings(&call->result, file_warning);
	return (fault_since(shortages, &call->fault));
}

static void
write_metric_events(
    struct buf *out, const struct metric *metric, const struct event_list *list)
{
	unsigned rows[STEPS_MAX];
	size_t count = metric_rows(metric, rows);

	jw_array(out, "events");
	for (size_t i = 0; i < count; i++)
		jw_string(out, NULL, list->specs[rows[i]].name);
	jw_array_end(out);
}

static void
write_strings(
    struct buf *out, const char *key, const struct string_list *strings)
{
	jw_array(out, key);
	for (size_t i = 0; i < strings->count; i++)
		jw_string(out, NULL, strings->items[i]);
	jw_array_end(out);
}

/* Writes the events that a metric needs here, and whether it is available. */
static void
write_needs(struct listing *listing, const struct definition *definition)
{
	struct buf *out = &listing->call->result;
	struct metric_list metrics = { 0 };
	struct event_list events = { 0 };
	const struct metric_request request = { .metrics = &metrics,
		.events = &events,
		.tracing = listing->tracing };
	struct fault fault;
	const char *why = fault.message;

	if (metric_add(&request, definition, false, &fault) == 0) {
		why = metrics.items[0].unsupported;
		write_metric_events(out, &metrics.items[0], &events);
	}
	for (size_t i = 0; i < events.count && why == NULL; i++)
		why = find_obstacle(listing, events.specs[i], &fault);
	write_availability(out, why);
	metric_list_free(&metrics);
	event_list_free(&events);
}

static void
write_definition(struct listing *listing, const struct definition *definition)
{
	struct buf *out = &listing->call->result;

	jw_object(out, NULL);
	jw_string(out, "name", definition->name);
	write_strings(out, "aliases", &definition->aliases);
	write_strings(out, "groups", &definition->groups);
	jw_optional(out, "description", definition->description);
	jw_optional(out, "unit", definition->unit);
	jw_optional(out, "origin", definition->origin);
	if (definition->level > 0)
		jw_number(out, "level", definition->level);
	jw_optional(out, "parent", definition->parent);
	write_needs(listing, definition);
	jw_object_end(out);
}

static bool
any_matches(const char *pattern, const struct string_list *strings)
{
	for (size_t i = 0; i < strings->count; i++)
		if (search_matches(pattern, strings->items[i]))
			return (true);
	return (false);
}

static bool
definition_matches(const char *pattern, const struct definition *d)
{
	return (pattern == NULL || search_matches(pattern, d->name) ||
	    search_matches(pattern, d->description) ||
	    any_matches(pattern, &d->aliases) ||
	    any_matches(pattern, &d->groups));
}

int
method_metrics_list(struct call *call)
{
	unsigned shortages = fault_shortages();
	struct listing *listing = resume_listing(call, "metrics");

	if (listing == NULL)
		return (-1);
	if ((listing->latest = definition_next(listing->latest)) == NULL) {
		jw_array_end(&call->result);
		write_warnings(&call->result, definitions_problem);
		return (0);
	}
	if (definition_matches(listing->pattern, listing->latest))
		write_definition(listing, listing->latest);
	return (fault_since(shortages, &call->fault) == -1 ? -1 : CALL_AGAIN);
}

static void
write_planned_metrics(struct buf *out, const struct metric_list *metrics,
    const struct event_list *events)
{
	jw_array(out, "metrics");
	for (size_t i = 0; i < metrics->count; i++) {
		jw_object(out, NULL);
		jw_string(out, "metric", metrics->items[i].name);
		write_metric_events(out, &metrics->items[i], events);
		jw_optional(out, "reason", metrics->items[i].unsupported);
		jw_object_end(out);
	}
	jw_array_end(out);
}

static int
write_plan(struct call *call, struct event_list *events)
{
	struct metric_list metrics = { 0 };
	struct buf *out = &call->result;
	int result = spec_metrics(call->params, &call->conn->peer, false,
	    &metrics, events, &call->fault);

	if (result == 0)
		result = pmu_write_plan(out, events, &call->fault);
	if (result == 0 && metrics.count > 0)
		write_planned_metrics(out, &metrics, events);
	if (result == 0 && event_problem(0) != NULL)
		write_warnings(out, event_problem);
	metric_list_free(&metrics);
	return (result);
}

static int
continue_plan(void *arg)
{
	struct call *call = arg;
	struct plan *plan = call->state;
	const struct peer *peer = &call->conn->peer;
	const json_t *texts = json_object_get(call->params, "events");
	int more = texts == NULL ?
	    spec_events(call->params, peer, &plan->events, &call->fault) :
	    event_parse_step(&plan->parser, &plan->events, texts,
		access_has(peer, RIGHT_TRACEPOINTS), &call->fault);

	if (more == 0)
		return (write_plan(call, &plan->events));
	return (more == 1 ? CALL_AGAIN : -1);
}

static void
free_plan(void *state)
{
	struct plan *plan = state;

	event_parser_free(&plan->parser);
	event_list_free(&plan->events);
	free(plan);
}

int
method_events_plan(struct call *call)
{
	if (call->state == NULL &&
	    (call->state = calloc(1, sizeof(struct plan))) == NULL)
		return (fail_memory(&call->fault));
	call->release = free_plan;
	return (pmu_pretend(param_string(call->params, "pmu"), continue_plan,
	    call, &call->fault));
}
