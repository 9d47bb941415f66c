/* SPDX-License-Identifier: BSD-2-Clause */

#include "events/search.h"
#include "os/machine.h"
#include "access/access.h"
#include "method/events.h"
#include "method/metrics.h"
#include "source/backend.h"

static int
vet(struct event_spec *spec, void *peer, struct fault *fault)
{
	return (access_check_event(peer, spec, fault));
}

int
metrics_take(struct call *call, struct metric_list *metrics,
    struct event_list *events, bool counting)
{
	const json_t *texts = json_object_get(call->params, "metrics");
	struct peer *peer = &call->conn->peer;
	const struct metric_request request = { metrics, events,
		access_has(peer, RIGHT_TRACEPOINTS), counting ? vet : NULL,
		peer };
	size_t length = 0;

	for (size_t i = 0; i < json_array_size(texts); i++) {
		const char *text = json_string_value(json_array_get(texts, i));

		if ((length += strlen(text) + 1) > METRIC_TEXT_MAX)
			return (fail(&call->fault, FAULT_PARAMS,
			    "\"metrics\" may hold %d bytes of names",
			    METRIC_TEXT_MAX));
		if (metric_parse(&request, text, &call->fault) == -1)
			return (-1);
	}
	metric_group(metrics, events,
	    counting && metrics->count > 0 && machine_has_watchdog());
	/* A session has at least one row, though no metric may need any. */
	if (counting && metrics->count > 0 && events->count == 0)
		return (
		    event_parse(events, "duration_time", false, &call->fault));
	return (0);
}

static void
write_events(
    struct buf *out, const struct metric *metric, const struct event_list *list)
{
	unsigned rows[STEPS_MAX];
	size_t count = metric_rows(metric, rows);

	buf_text(out, ",\"events\":[");
	for (size_t i = 0; i < count; i++)
		buf_member(out, i > 0 ? "," : "", list->specs[rows[i]].name);
	buf_text(out, "]");
}

void
metrics_write_plan(struct buf *out, const struct metric_list *metrics,
    const struct event_list *events)
{
	for (size_t i = 0; i < metrics->count; i++) {
		buf_text(out, i == 0 ? ",\"metrics\":[" : ",");
		buf_member(out, "{\"metric\":", metrics->items[i].name);
		write_events(out, &metrics->items[i], events);
		buf_member(out, ",\"reason\":", metrics->items[i].unsupported);
		buf_text(out, "}");
	}
	buf_text(out, metrics->count > 0 ? "]" : "");
}

static void
write_names(struct buf *out, const char *key, const struct string_list *names)
{
	buf_text(out, key);
	for (size_t i = 0; i < names->count; i++)
		buf_member(out, i > 0 ? "," : "", names->items[i]);
	buf_text(out, "]");
}

/* Writes the events that it needs here, and whether the caller can have it. */
static void
write_trial(struct survey *survey, const struct definition *definition)
{
	struct buf *out = &survey->call->result;
	struct metric_list metrics = { 0 };
	struct event_list events = { 0 };
	const struct metric_request request = { .metrics = &metrics,
		.events = &events,
		.tracing =
		    access_has(&survey->call->conn->peer, RIGHT_TRACEPOINTS) };
	struct fault fault;
	const char *why = fault.message;

	if (metric_add(&request, definition, &fault) == 0) {
		why = metrics.items[0].unsupported;
		write_events(out, &metrics.items[0], &events);
	}
	for (size_t i = 0; i < events.count && why == NULL; i++)
		why = events_obstacle(survey, &events.specs[i], &fault);
	buf_text(
	    out, why == NULL ? ",\"available\":true" : ",\"available\":false");
	buf_member(out, ",\"reason\":", why);
	metric_list_free(&metrics);
	event_list_free(&events);
}

static void
write_definition(struct survey *survey, const struct definition *definition)
{
	struct buf *out = &survey->call->result;

	buf_member(
	    out, survey->any ? ",{\"name\":" : "{\"name\":", definition->name);
	survey->any = true;
	write_names(out, ",\"aliases\":[", &definition->aliases);
	write_names(out, ",\"groups\":[", &definition->groups);
	buf_member(out, ",\"description\":", definition->description);
	buf_member(out, ",\"unit\":", definition->unit);
	buf_member(out, ",\"origin\":", definition->origin);
	write_trial(survey, definition);
	buf_text(out, "}");
}

static bool
any_matches(const char *pattern, const struct string_list *names)
{
	for (size_t i = 0; i < names->count; i++)
		if (search_matches(pattern, names->items[i]))
			return (true);
	return (false);
}

int
method_metrics_list(struct call *call)
{
	const char *pattern = call_string(call, "pattern");
	struct survey survey = { .call = call };
	unsigned shortages = fault_shortages();
	const struct definition *d = NULL;
	struct buf *out = &call->result;

	if (events_check_pattern(call) == -1)
		return (-1);
	buf_text(out, "{\"metrics\":[");
	while ((d = definition_next(d)) != NULL && !out->failed)
		if (pattern == NULL || search_matches(pattern, d->name) ||
		    search_matches(pattern, d->description) ||
		    any_matches(pattern, &d->aliases) ||
		    any_matches(pattern, &d->groups))
			write_definition(&survey, d);
	backend_relax();
	buf_text(out, "],\"warnings\":[");
	for (size_t n = 0; definitions_problem(n) != NULL; n++)
		buf_member(out, n > 0 ? "," : "", definitions_problem(n));
	buf_text(out, "]}");
	return (fault_since(shortages, &call->fault));
}
