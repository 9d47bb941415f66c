/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns the daemon's sessions and health into series. */

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/export/new_rows.h"
#include "pmcctl/export/readings.h"
#include "pmcctl/export/series.h"
#include "pmcctl/text/reply_fields.h"

/* Whether this page is for a Prometheus server, which gets new rows as zero. */
static bool for_server;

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
	{ "descriptors", DESCRIPTORS, 1 },
	{ "max_descriptors", MAX_DESCRIPTORS, 1 },
	{ "connections", CONNECTIONS, 1 },
	{ "sessions", SESSIONS, 1 },
	{ "unsaved_sessions", UNSAVED, 1 },
	{ "requests", REQUESTS, 1 },
	{ "errors", ERRORS, 1 },
};

static bool
member_count(const json_t *object, const char *key, uint64_t *count)
{
	const json_t *value = json_object_get(object, key);

	if (json_is_string(value))
		return (proto_u64_parse(json_string_value(value), count) == 0);
	if (!json_is_integer(value) || json_integer_value(value) < 0)
		return (false);
	*count = (uint64_t)json_integer_value(value);
	return (true);
}

/* A count keeps all its digits, and a null gives no series rather than a 0. */
static void
put_member(
    enum family family, const json_t *object, const char *key, double scale)
{
	uint64_t count;

	if (scale == 1 && member_count(object, key, &count))
		series_add_count(family, count);
	else if (scale == 1e-9 && member_count(object, key, &count))
		series_add_seconds(family, count);
	else
		series_add_real(family, member_number(object, key) * scale);
}

static void
put_state(enum family family, const json_t *cell)
{
	size_t length =
	    series_push_label("state", member_text(cell, "state", "partial"));

	series_add_count(family, 1);
	series_pop_labels(length);
}

/* A window's length varies, so its counts are given as rates. */
static void
put_recent_count(const json_t *recent, double scale)
{
	static const char *const keys[] = { "value", "low", "high" };
	static const enum family rates[] = { RECENT_RATE, RECENT_LOW,
		RECENT_HIGH };
	uint64_t count, ns;

	if (!member_count(recent, "elapsed_ns", &ns))
		return;
	for (size_t i = 0; i < nitems(keys) && ns > 0; i++)
		if (member_count(recent, keys[i], &count))
			series_add_real(rates[i],
			    (double)count * scale / ((double)ns / NS_PER_S));
	put_state(RECENT_STATE, recent);
}

/* What was not counted has no series, even in a new row. */
static void
put_zeros(enum family family, const json_t *count)
{
	if (!json_is_string(json_object_get(count, "value")))
		return;
	series_add_count(family, 0);
	series_add_count(LOW, 0);
	if (json_is_string(json_object_get(count, "high")))
		series_add_count(HIGH, 0);
	series_add_count(ENABLED_TIME, 0);
	series_add_count(RUNNING_TIME, 0);
}

static void
put_totals(enum family family, const json_t *count, double scale)
{
	uint64_t enabled, running;

	put_member(family, count, "value", scale);
	put_member(LOW, count, "low", scale);
	put_member(HIGH, count, "high", scale);
	if (member_count(count, "enabled_ns", &enabled) &&
	    member_count(count, "running_ns", &running)) {
		series_add_seconds(ENABLED_TIME, enabled);
		series_add_seconds(RUNNING_TIME, running);
		if (enabled > 0)
			series_add_real(
			    MEASURED, (double)running / (double)enabled);
	}
}

static void
put_count(const json_t *row, const json_t *count)
{
	const char *unit = member_text(row, "unit", NULL);
	enum family family = EVENTS;
	double scale = 1;

	for (size_t i = 0; unit != NULL && i < nitems(units); i++) {
		if (strcmp(unit, units[i].unit) == 0) {
			family = units[i].family;
			scale =
			    units[i].base_units * member_number(row, "scale");
		}
	}
	if (for_server && new_rows_has(row))
		put_zeros(family, count);
	else
		put_totals(family, count, scale);
	put_state(STATE, count);
	put_recent_count(json_object_get(count, "recent"), scale);
}

static void
put_metric(const json_t *row, const json_t *cell)
{
	const json_t *recent = json_object_get(cell, "recent");

	(void)row;
	put_member(METRIC, cell, "value", 1);
	put_member(METRIC_LOW, cell, "low", 1);
	put_member(METRIC_HIGH, cell, "high", 1);
	if (recent == NULL)
		return;
	put_member(RECENT_METRIC, recent, "value", 1);
	put_member(RECENT_METRIC_LOW, recent, "low", 1);
	put_member(RECENT_METRIC_HIGH, recent, "high", 1);
	put_state(RECENT_METRIC_STATE, recent);
}

/* Counts the earlier rows of the same cgroup that have this row's name. */
static uint64_t
count_repeats(const json_t *rows, size_t index, const char *key)
{
	const json_t *row = json_array_get(rows, index), *earlier;
	uint64_t count = 0;

	while ((earlier = json_array_get(rows, --index)) != NULL &&
	    same_member(earlier, row, "cgroup"))
		count += same_member(earlier, row, key);
	return (count);
}

/* Takes an element of a reading's list of cgroups, or NULL. */
static size_t
add_cgroup_labels(const char *path, const json_t *cgroup)
{
	static const char *const names[] = { "unit", "pod_uid",
		"container_id" };
	size_t before = series_push_label("cgroup", path);

	for (size_t i = 0; i < nitems(names); i++)
		series_push_label(
		    names[i], member_text(cgroup, names[i], NULL));
	series_push_label("rest", member_flag(cgroup, "rest") ? "true" : NULL);
	series_push_label(
	    "nested", member_flag(cgroup, "nested") ? "true" : NULL);
	return (before);
}

/* The list is in the order of the rows, so the search goes on from *next. */
static const json_t *
find_cgroup(const json_t *list, size_t *next, const json_t *row)
{
	const json_t *cgroup;

	while ((cgroup = json_array_get(list, *next)) != NULL &&
	    !same_member(cgroup, row, "cgroup"))
		++*next;
	return (cgroup);
}

static void
put_cgroups(const json_t *cgroups)
{
	json_t *cgroup;
	size_t i;

	put_member(MATCHED, cgroups, "matched", 1);
	put_member(OPENED, cgroups, "opened", 1);
	put_member(FAILED, cgroups, "failed", 1);
	json_array_foreach(json_object_get(cgroups, "list"), i, cgroup) {
		size_t outer = add_cgroup_labels(
		    member_text(cgroup, "cgroup", "?"), cgroup);

		if (for_server && new_rows_has(cgroup))
			series_add_count(CGROUP_TIME, 0);
		else
			put_member(CGROUP_TIME, cgroup, "elapsed_ns", 1e-9);
		series_pop_labels(outer);
	}
}

/* Values by CPU replace their total, or a sum would count twice. */
static void
put_rows(const json_t *rows, const json_t *cgroups, const char *key,
    void (*put_cell)(const json_t *row, const json_t *))
{
	json_t *row, *cell;
	size_t i, j, next = 0;

	json_array_foreach(rows, i, row) {
		const json_t *cpus = json_object_get(row, "cpus");
		size_t outer = add_cgroup_labels(
		    member_text(row, "cgroup", NULL),
		    find_cgroup(json_object_get(cgroups, "list"), &next, row));
		char number[PROTO_U64_SIZE];

		series_push_label(key, member_text(row, key, "?"));
		proto_u64_format(number, count_repeats(rows, i, key));
		series_push_label("repeat", number[0] != '0' ? number : NULL);
		if (cpus == NULL)
			put_cell(row, row);
		json_array_foreach(cpus, j, cell) {
			uint64_t cpu = 0;
			size_t inner;

			member_count(cell, "cpu", &cpu);
			proto_u64_format(number, cpu);
			inner = series_push_label("cpu", number);
			put_cell(row, cell);
			series_pop_labels(inner);
		}
		series_pop_labels(outer);
	}
}

/*
 * Anyone who can reach the port sees the page, so others' private sessions are
 * left out even when we run as root, and restricted ones unless asked for.
 */
static bool
is_served(const struct options *options, const json_t *session, double own_uid)
{
	if (member_flag(session, "public"))
		return (true);
	if (strcmp(member_text(session, "owner", "?"), "system") == 0)
		return (options->restricted);
	return (member_number(session, "uid") == own_uid);
}

static void
put_session(const json_t *session)
{
	const json_t *reading = json_object_get(session, "reading");
	const json_t *cgroups = json_object_get(reading, "cgroups");
	const char *name = member_text(session, "name", NULL);
	uint64_t gap = 0;

	if (name == NULL || reading == NULL)
		return;
	series_push_label("owner", member_text(session, "owner", "?"));
	series_push_label("session", name);
	series_add_count(RUNNING,
	    member_flag(reading, "running") && !member_flag(reading, "exited"));
	member_count(reading, "gap_ns", &gap);
	series_add_seconds(GAP, gap);
	put_cgroups(cgroups);
	put_rows(
	    json_object_get(reading, "counts"), cgroups, "event", put_count);
	put_rows(
	    json_object_get(reading, "metrics"), cgroups, "metric", put_metric);
	series_pop_labels(0);
}

void
readings_to_series(
    const struct options *options, const json_t *list, bool zero_new_rows)
{
	const json_t *daemon = json_object_get(list, "daemon");
	const json_t *sessions = json_object_get(list, "sessions");
	double uid = member_number(json_object_get(daemon, "caller"), "uid");
	json_t *session;
	size_t n;

	for_server = zero_new_rows;
	for (size_t i = 0; i < nitems(health); i++)
		put_member(health[i].family, json_object_get(daemon, "health"),
		    health[i].key, health[i].scale);
	series_add_count(CONFIG_REFUSED,
	    member_flag(json_object_get(daemon, "health"), "config_refused"));
	series_push_label("version", member_text(daemon, "version", "?"));
	series_push_label("backend", member_text(daemon, "backend", NULL));
	series_add_count(BUILD, 1);
	series_pop_labels(0);
	json_array_foreach(sessions, n, session)
		if (is_served(options, session, uid))
			put_session(session);
}
