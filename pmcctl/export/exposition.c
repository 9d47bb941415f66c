/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>
#include <string.h>

#include "pmcctl/export/exposition.h"
#include "pmcctl/export/outline.h"
#include "pmcctl/export/sheet.h"
#include "pmcctl/service.h"
#include "pmcctl/util.h"

/* An event in any other unit is given as its plain count. */
static const struct {
	const char *unit;
	enum family family;
	double base_units;
} units[] = {
	{ "msec", SECONDS, 1e-3 },
	{ "ns", SECONDS, 1e-9 },
	{ "Joules", JOULES, 1 },
	{ "MiB", BYTES, 1048576 },
	{ "Bytes", BYTES, 1 },
};

static const struct {
	const char *key;
	enum family family;
	double scale;
} health[] = {
	{ "start_time", START_TIME, 1 },
	{ "cpu_ns", CPU_TIME, 1e-9 },
	{ "max_resident_bytes", MEMORY, 1 },
	{ "connections", CONNECTIONS, 1 },
	{ "sessions", SESSIONS, 1 },
	{ "unsaved_sessions", UNSAVED, 1 },
	{ "requests", REQUESTS, 1 },
	{ "errors", ERRORS, 1 },
};

/* A count keeps all its digits, and a null gives no series rather than a 0. */
static void
put(enum family family, const struct outline *object, const char *key,
    double scale)
{
	uint64_t count;

	if (scale == 1 && outline_count(object, key, &count))
		sheet_put_count(family, count);
	else if (scale == 1e-9 && outline_count(object, key, &count))
		sheet_put_seconds(family, count);
	else
		sheet_put_real(family, outline_number(object, key) * scale);
}

static void
put_count(const struct outline *row, const struct outline *count)
{
	const char *unit = outline_text(row, "unit", NULL);
	uint64_t enabled, running;
	enum family family = EVENTS;
	double scale = 1;
	size_t length;

	for (size_t i = 0; unit != NULL && i < nitems(units); i++) {
		if (strcmp(unit, units[i].unit) == 0) {
			family = units[i].family;
			scale =
			    units[i].base_units * outline_number(row, "scale");
		}
	}
	put(family, count, "value", scale);
	put(LOW, count, "low", scale);
	put(HIGH, count, "high", scale);
	if (outline_count(count, "enabled_ns", &enabled) &&
	    outline_count(count, "running_ns", &running)) {
		sheet_put_seconds(ENABLED_TIME, enabled);
		sheet_put_seconds(RUNNING_TIME, running);
		if (enabled > 0)
			sheet_put_real(
			    MEASURED, (double)running / (double)enabled);
	}
	length = sheet_label("state", outline_text(count, "state", "partial"));
	sheet_put_count(STATE, 1);
	sheet_cut(length);
}

static void
put_metric(const struct outline *row, const struct outline *figure)
{
	(void)row;
	put(METRIC, figure, "value", 1);
	put(METRIC_LOW, figure, "low", 1);
	put(METRIC_HIGH, figure, "high", 1);
}

/* How many rows from the first up to this one have its name. */
static uint64_t
namesakes(
    const struct outline *first, const struct outline *row, const char *key)
{
	const char *name = outline_text(row, key, "?");
	uint64_t count = 0;

	for (; first < row; first += first->span)
		count += strcmp(outline_text(first, key, "?"), name) == 0;
	return (count);
}

/* Values by CPU replace their total, or a sum would count twice. */
static void
put_rows(const struct outline *rows, const char *key,
    void (*put_cell)(const struct outline *row, const struct outline *))
{
	/* The first row of the cgroup that is being written. */
	const struct outline *first = outline_next(rows, NULL);

	OUTLINE_FOREACH(row, rows) {
		const struct outline *cpus = outline_get(row, "cpus");
		size_t outer =
		    sheet_label("cgroup", outline_text(row, "cgroup", NULL));
		char number[PROTO_U64_SIZE];

		if (strcmp(outline_text(first, "cgroup", ""),
			outline_text(row, "cgroup", "")) != 0)
			first = row;
		sheet_label(key, outline_text(row, key, "?"));
		proto_u64_format(number, namesakes(first, row, key));
		sheet_label("repeat", number[0] != '0' ? number : NULL);
		if (cpus == NULL)
			put_cell(row, row);
		OUTLINE_FOREACH(cell, cpus) {
			uint64_t cpu = 0;
			size_t inner;

			outline_count(cell, "cpu", &cpu);
			proto_u64_format(number, cpu);
			inner = sheet_label("cpu", number);
			put_cell(row, cell);
			sheet_cut(inner);
		}
		sheet_cut(outer);
	}
}

/* Whoever can reach the port reads this, so root's view is not passed on. */
static void
put_session(const struct outline *session, double own_uid)
{
	const struct outline *reading = outline_get(session, "reading");
	const char *name = outline_text(session, "name", NULL);
	uint64_t gap = 0;

	if (name == NULL || reading == NULL ||
	    !(outline_flag(session, "public") ||
		outline_number(session, "uid") == own_uid))
		return;
	sheet_label("owner", outline_text(session, "owner", "?"));
	sheet_label("session", name);
	sheet_put_count(RUNNING,
	    outline_flag(reading, "running") &&
		!outline_flag(reading, "exited"));
	outline_count(reading, "gap_ns", &gap);
	sheet_put_seconds(GAP, gap);
	put_rows(outline_get(reading, "counts"), "event", put_count);
	put_rows(outline_get(reading, "metrics"), "metric", put_metric);
	sheet_cut(0);
}

static void
put_list(const struct outline *list)
{
	const struct outline *daemon = outline_get(list, "daemon");
	const struct outline *sessions = outline_get(list, "sessions");
	double uid = outline_number(outline_get(daemon, "caller"), "uid");

	for (size_t i = 0; i < nitems(health); i++)
		put(health[i].family, outline_get(daemon, "health"),
		    health[i].key, health[i].scale);
	sheet_label("version", outline_text(daemon, "version", "?"));
	sheet_label("backend", outline_text(daemon, "backend", NULL));
	sheet_put_count(BUILD, 1);
	sheet_cut(0);
	OUTLINE_FOREACH(session, sessions)
		put_session(session, uid);
}

static char *
ask(const struct options *options, bool per_cpu, bool standing)
{
	char params[80];

	snprintf(params, sizeof(params),
	    "{\"daemon\":true,\"readings\":true%s%s}",
	    per_cpu ? ",\"per_cpu\":true" : "",
	    standing ? ",\"standing\":true" : "");
	return (service_ask_text(options, "session.list", params));
}

struct exposition
exposition_make(const struct options *options, bool per_cpu)
{
	char *reply = ask(options, per_cpu, false);
	struct exposition made;
	struct outline *list = NULL;
	bool omitted;

	/* Users' public sessions must not crowd out the machine's own. */
	omitted = reply == NULL && strcmp(pmcd_error_name(), "limit") == 0;
	if (omitted)
		reply = ask(options, per_cpu, true);
	if (reply != NULL && (list = outline_parse(reply)) == NULL)
		service_garbled();
	made.up = list != NULL;
	sheet_put_count(UP, made.up);
	if (made.up) {
		sheet_put_count(OMITTED, omitted);
		put_list(list);
	}
	made.text = sheet_turn(&made.length);
	free(list);
	free(reply);
	return (made);
}
