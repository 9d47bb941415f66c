/* SPDX-License-Identifier: BSD-2-Clause */

/* Runs the sessions of a target's parts, and joins their readings into one. */

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/stat/cut_short.h"
#include "pmcctl/stat/parts.h"

int
parts_add(struct parts *parts, struct pmcd *pmcd, struct pmcd_spec *spec,
    json_t *labels)
{
	struct pmcd_session *session;

	pmcd_spec_set_start(spec, PMCD_START_MANUAL);
	session = pmcd_session_open(pmcd, spec);
	pmcd_spec_free(spec);
	if (session == NULL) {
		json_decref(labels);
		return (-1);
	}
	parts->items = grow(parts->items, parts->count, sizeof(*parts->items));
	parts->items[parts->count++] =
	    (struct part){ .session = session, .labels = labels };
	return (0);
}

/* A thread may have ended since its session was opened. */
int
parts_switch(struct parts *parts, bool on)
{
	for (size_t i = 0; i < parts->count; i++)
		if ((on ? pmcd_session_start : pmcd_session_stop)(
			parts->items[i].session) == -1 &&
		    strcmp(pmcd_error_name(), "no-target") != 0)
			return (-1);
	return (0);
}

void
parts_each_session(const struct parts *parts,
    void (*visit)(struct pmcd *, const struct pmcd_session *),
    struct pmcd *pmcd)
{
	for (size_t i = 0; i < parts->count; i++)
		visit(pmcd, parts->items[i].session);
}

static void
replace(struct pmcd_reading **place, struct pmcd_reading *reading)
{
	pmcd_reading_free(*place);
	*place = reading;
}

void
parts_take_notification(struct parts *parts, const struct pmcd_message *message)
{
	const char *method = pmcd_message_method(message);

	for (size_t i = 0; i < parts->count; i++) {
		struct part *part = &parts->items[i];

		if (pmcd_session_id(part->session) !=
		    pmcd_message_session(message))
			continue;
		if (strcmp(method, "session.reading") == 0) {
			replace(&part->sent, pmcd_message_reading(message));
		} else if (strcmp(method, "session.ended") == 0) {
			part->ended = true;
			parts->ended++;
		}
		return;
	}
}

bool
parts_have_ended(const struct parts *parts)
{
	return (parts->ended == parts->count);
}

static json_t *
as_json(const struct pmcd_reading *reading)
{
	return (must(json_loads(pmcd_reading_json(reading), 0, NULL)));
}

json_t *
part_row(const struct part *part, const char *list, size_t index)
{
	json_t *row =
	    json_array_get(json_object_get(part->reading, list), index);

	json_object_update_missing(row, part->labels);
	return (row);
}

static void
join_list(json_t *whole, const struct parts *parts, const char *list)
{
	json_t *rows;

	if (json_object_get(parts->items[parts->count - 1].reading, list) ==
	    NULL)
		return;
	rows = must(json_array());
	parts->join(rows, parts, list);
	json_object_set_new(whole, list, rows);
}

/* Joins the parts' newest readings, which then count as printed. */
static struct pmcd_reading *
join(struct parts *parts, const struct pmcd_reading *whole)
{
	json_t *json = as_json(whole);
	struct pmcd_reading *joined;
	char *text;

	for (size_t i = 0; i < parts->count; i++)
		parts->items[i].reading = as_json(parts->items[i].newest);
	/* On a pattern, this tells of cgroups that are not counted. */
	json_object_set(json, "cgroups",
	    json_object_get(parts->items[0].reading, "cgroups"));
	join_list(json, parts, "counts");
	join_list(json, parts, "metrics");
	text = must(json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15)));
	joined = pmcd_reading_parse(text);
	free(text);
	json_decref(json);
	for (size_t i = 0; i < parts->count; i++) {
		struct part *part = &parts->items[i];

		json_decref(part->reading);
		replace(&part->printed, part->newest);
		part->newest = NULL;
	}
	return (joined);
}

struct pmcd_reading *
parts_read(
    struct parts *parts, const struct pmcd_reading *whole, unsigned flags)
{
	for (size_t i = 0; i < parts->count; i++) {
		struct part *part = &parts->items[i];

		replace(&part->newest, pmcd_session_read(part->session, flags));
		if (part->newest == NULL)
			return (NULL);
	}
	return (join(parts, whole));
}

struct pmcd_reading *
parts_salvage(
    struct parts *parts, const struct pmcd_reading *whole, const char *reason)
{
	for (size_t i = 0; i < parts->count; i++) {
		struct part *part = &parts->items[i];

		if (!part->ended || part->sent == NULL)
			return (NULL);
		replace(&part->newest,
		    cut_short(part->sent, reason,
			parts->options->interval_ms > 0, part->printed));
	}
	return (join(parts, whole));
}

void
parts_close(struct parts *parts, bool lost)
{
	for (size_t i = 0; i < parts->count; i++) {
		if (lost)
			pmcd_session_detach(parts->items[i].session);
		else
			lost =
			    pmcd_session_close(parts->items[i].session) == -1;
		json_decref(parts->items[i].labels);
		pmcd_reading_free(parts->items[i].newest);
		pmcd_reading_free(parts->items[i].printed);
		pmcd_reading_free(parts->items[i].sent);
	}
	free(parts->items);
	parts->items = NULL;
	parts->count = 0;
}
