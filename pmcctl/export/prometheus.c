/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes the daemon's sessions and health in Prometheus's text format. */

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "pmcctl/base/bytes.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/export/new_rows.h"
#include "pmcctl/export/prometheus.h"
#include "pmcctl/export/reply_tree.h"
#include "pmcctl/text/reply_fields.h"

enum family {
	UP,
	BUILD,
	START_TIME,
	CPU_TIME,
	MEMORY,
	DESCRIPTORS,
	MAX_DESCRIPTORS,
	CONNECTIONS,
	SESSIONS,
	UNSAVED,
	CONFIG_REFUSED,
	OMITTED,
	REQUESTS,
	ERRORS,
	RUNNING,
	GAP,
	MATCHED,
	OPENED,
	FAILED,
	CGROUP_TIME,
	EVENTS,
	SECONDS,
	JOULES,
	BYTES,
	LOW,
	HIGH,
	STATE,
	MEASURED,
	ENABLED_TIME,
	RUNNING_TIME,
	METRIC,
	METRIC_LOW,
	METRIC_HIGH,
	RECENT_RATE, /* the recent window's come last */
	RECENT_LOW,
	RECENT_HIGH,
	RECENT_STATE,
	RECENT_METRIC,
	RECENT_METRIC_LOW,
	RECENT_METRIC_HIGH,
	RECENT_METRIC_STATE,
	FAMILIES
};

/* A name that ends in _total is a counter's. */
static const struct {
	const char *name, *help;
} families[FAMILIES] = {
	/* clang-format off */
	[UP] = { "pmcd_up", "Whether the daemon answered." },
	[BUILD] = { "pmcd_build_info",
	    "The daemon's version, and the source of any hardware counts." },
	[START_TIME] = { "pmcd_start_time_seconds",
	    "When the daemon started, in Unix time." },
	[CPU_TIME] = { "pmcd_cpu_seconds_total",
	    "CPU time that the daemon has used." },
	[MEMORY] = { "pmcd_max_resident_bytes",
	    "The most memory that the daemon has had resident." },
	[DESCRIPTORS] = { "pmcd_descriptors",
	    "Descriptors that the daemon has open." },
	[MAX_DESCRIPTORS] = { "pmcd_max_descriptors",
	    "The most that it may have open." },
	[CONNECTIONS] = { "pmcd_connections", "Open connections." },
	[SESSIONS] = { "pmcd_sessions", "Sessions of all users." },
	[UNSAVED] = { "pmcd_unsaved_sessions",
	    "Named sessions that could not be written to state-dir." },
	[CONFIG_REFUSED] = { "pmcd_config_refused",
	    "1 while a mistake keeps an older configuration in force." },
	[OMITTED] = { "pmcd_user_sessions_omitted",
	    "1 if only the standing sessions would fit in a reply." },
	[REQUESTS] = { "pmcd_requests_total", "Requests served." },
	[ERRORS] = { "pmcd_request_errors_total", "Requests refused." },
	[RUNNING] = { "pmcd_session_running", "Whether the session counts." },
	[GAP] = { "pmcd_session_gap_seconds_total",
	    "Time that restarts of the daemon left unmeasured." },
	[MATCHED] = { "pmcd_session_cgroups_matched",
	    "Cgroups that match the session's patterns now." },
	[OPENED] = { "pmcd_session_cgroups_opened",
	    "Those of them that are being counted." },
	[FAILED] = { "pmcd_session_cgroups_failed",
	    "Cgroups that could not be counted; the log says why." },
	[CGROUP_TIME] = { "pmcd_cgroup_elapsed_seconds_total",
	    "Time that the cgroup has existed while it was counted." },
	[EVENTS] = { "pmcd_events_total", "Occurrences of an event." },
	[SECONDS] = { "pmcd_event_seconds_total", "An event that is a time." },
	[JOULES] = { "pmcd_event_joules_total", "An event that is energy." },
	[BYTES] = { "pmcd_event_bytes_total", "An event that is a size." },
	[LOW] = { "pmcd_event_low",
	    "Lower end of the 95% interval of the event's total." },
	[HIGH] = { "pmcd_event_high",
	    "Upper end of that interval; absent if the total is partial." },
	[STATE] = { "pmcd_event_state",
	    "1 for the state that the event's total is in." },
	[MEASURED] = { "pmcd_event_measured_ratio",
	    "Share of the time that the event has been on a counter." },
	[ENABLED_TIME] = { "pmcd_event_enabled_seconds_total",
	    "Time that the event was wanted, summed over CPUs or threads." },
	[RUNNING_TIME] = { "pmcd_event_running_seconds_total",
	    "Time that it was on a counter, summed likewise." },
	[METRIC] = { "pmcd_metric", "A metric, over the session's whole life." },
	[METRIC_LOW] = { "pmcd_metric_low", "Lower end of its 95% interval." },
	[METRIC_HIGH] = { "pmcd_metric_high", "Upper end of that interval." },
	[RECENT_RATE] = { "pmcd_recent_event_rate",
	    "An event's growth in a second, over the recent window." },
	[RECENT_LOW] = { "pmcd_recent_event_rate_low",
	    "Lower end of that rate's 95% interval." },
	[RECENT_HIGH] = { "pmcd_recent_event_rate_high",
	    "Upper end of that interval; absent if the window is partial." },
	[RECENT_STATE] = { "pmcd_recent_event_state",
	    "1 for the state that the event is in over the recent window." },
	[RECENT_METRIC] = { "pmcd_recent_metric",
	    "A metric, over the recent window." },
	[RECENT_METRIC_LOW] = { "pmcd_recent_metric_low",
	    "Lower end of its 95% interval." },
	[RECENT_METRIC_HIGH] = { "pmcd_recent_metric_high",
	    "Upper end of that interval." },
	[RECENT_METRIC_STATE] = { "pmcd_recent_metric_state",
	    "1 for the state that the metric is in over the recent window." },
	/* clang-format on */
};

/*
 * The format wants all of a family's series together, so each family has a
 * buffer until the page is finished.  The memory is kept for the next page.
 */
static struct bytes parts[FAMILIES], labels, page;

static bool excluded[FAMILIES];

/* Whether this page is for a Prometheus server, which gets new rows as zero. */
static bool for_server;

static void
exclude_matches(const char *pattern)
{
	bool found = false;

	for (int i = 0; i < FAMILIES; i++) {
		const char *name = families[i].name;

		if (fnmatch(pattern, name, 0) == 0 ||
		    fnmatch(pattern, name + strlen("pmcd_"), 0) == 0)
			found = excluded[i] = true;
	}
	if (!found)
		die_usage("--exclude: no family of series is called \"%s\"; "
			  "pmcctl export --once shows their names",
		    pattern);
}

void
prometheus_exclude(const char *list)
{
	char *copy = must(strdup(list)), *rest = copy, *pattern;

	while ((pattern = strsep(&rest, ", ")) != NULL)
		if (*pattern != '\0')
			exclude_matches(pattern);
	free(copy);
}

static void
add_string(struct bytes *text, const char *string)
{
	put_bytes(text, string, strlen(string));
}

/*
 * Adds a label to the series that follow, unless its value is NULL.  Returns
 * the size to which the caller sets the labels back afterwards.
 */
static size_t
add_label(const char *name, const char *value)
{
	size_t before = labels.size;

	if (value == NULL)
		return (before);
	put_bytes(&labels, before > 0 ? "," : "{", 1);
	add_string(&labels, name);
	add_string(&labels, "=\"");
	for (;; value++) {
		size_t plain = strcspn(value, "\\\"\n");

		put_bytes(&labels, value, plain);
		if (*(value += plain) == '\0')
			break;
		add_string(&labels, "\\");
		put_bytes(&labels, *value == '\n' ? "n" : value, 1);
	}
	add_string(&labels, "\"");
	return (before);
}

static void
add_series(enum family family, const char *value, size_t length)
{
	struct bytes *part = &parts[family];

	if (excluded[family])
		return;
	add_string(part, families[family].name);
	if (labels.size > 0) {
		put_bytes(part, labels.data, labels.size);
		add_string(part, "}");
	}
	add_string(part, " ");
	put_bytes(part, value, length);
	add_string(part, "\n");
}

static void
add_count(enum family family, uint64_t count)
{
	char text[PROTO_U64_SIZE];

	add_series(family, text, proto_u64_format(text, count));
}

static void
add_seconds(enum family family, uint64_t ns)
{
	char text[2 * PROTO_U64_SIZE];
	size_t whole = proto_u64_format(text, ns / NS_PER_S);
	size_t length =
	    whole + proto_u64_format(text + whole, NS_PER_S + ns % NS_PER_S);

	/* The point replaces the 1 that kept the fraction's leading zeros. */
	text[whole] = '.';
	add_series(family, text, length);
}

/*
 * A number that is not finite adds no series.  The last fraction's text is
 * kept, because printing one is slow, and an exact rate is also both of its
 * bounds.
 */
static void
add_real(enum family family, double value)
{
	static char text[32];
	static double printed;

	if (value >= 0 && value < 1e15 && value == (double)(uint64_t)value) {
		add_count(family, (uint64_t)value);
	} else if (isfinite(value)) {
		if (value != printed)
			snprintf(text, sizeof(text), "%.15g", value);
		printed = value;
		add_series(family, text, strlen(text));
	}
}

static void
add_comment(const char *kind, const char *name, const char *words)
{
	add_string(&page, kind);
	add_string(&page, name);
	add_string(&page, " ");
	add_string(&page, words);
	add_string(&page, "\n");
}

static void
finish_page(void)
{
	page.size = 0;
	for (int i = 0; i < FAMILIES; i++) {
		const char *name = families[i].name;

		if (parts[i].size == 0)
			continue;
		add_comment("# HELP ", name, families[i].help);
		add_comment("# TYPE ", name,
		    strcmp(strrchr(name, '_'), "_total") == 0 ? "counter" :
								"gauge");
		put_bytes(&page, parts[i].data, parts[i].size);
		parts[i].size = 0;
	}
}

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
		add_count(family, count);
	else if (scale == 1e-9 && member_count(object, key, &count))
		add_seconds(family, count);
	else
		add_real(family, member_number(object, key) * scale);
}

static void
put_state(enum family family, const json_t *cell)
{
	size_t length =
	    add_label("state", member_text(cell, "state", "partial"));

	add_count(family, 1);
	labels.size = length;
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
			add_real(rates[i],
			    (double)count * scale / ((double)ns / NS_PER_S));
	put_state(RECENT_STATE, recent);
}

/* What was not counted has no series, even in a new row. */
static void
put_zeros(enum family family, const json_t *count)
{
	if (!json_is_string(json_object_get(count, "value")))
		return;
	add_count(family, 0);
	add_count(LOW, 0);
	if (json_is_string(json_object_get(count, "high")))
		add_count(HIGH, 0);
	add_count(ENABLED_TIME, 0);
	add_count(RUNNING_TIME, 0);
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
		add_seconds(ENABLED_TIME, enabled);
		add_seconds(RUNNING_TIME, running);
		if (enabled > 0)
			add_real(MEASURED, (double)running / (double)enabled);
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
	size_t before = add_label("cgroup", path);

	for (size_t i = 0; i < nitems(names); i++)
		add_label(names[i], member_text(cgroup, names[i], NULL));
	add_label("rest", member_flag(cgroup, "rest") ? "true" : NULL);
	add_label("nested", member_flag(cgroup, "nested") ? "true" : NULL);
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
			add_count(CGROUP_TIME, 0);
		else
			put_member(CGROUP_TIME, cgroup, "elapsed_ns", 1e-9);
		labels.size = outer;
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

		add_label(key, member_text(row, key, "?"));
		proto_u64_format(number, count_repeats(rows, i, key));
		add_label("repeat", number[0] != '0' ? number : NULL);
		if (cpus == NULL)
			put_cell(row, row);
		json_array_foreach(cpus, j, cell) {
			uint64_t cpu = 0;
			size_t inner;

			member_count(cell, "cpu", &cpu);
			proto_u64_format(number, cpu);
			inner = add_label("cpu", number);
			put_cell(row, cell);
			labels.size = inner;
		}
		labels.size = outer;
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
	add_label("owner", member_text(session, "owner", "?"));
	add_label("session", name);
	add_count(RUNNING,
	    member_flag(reading, "running") && !member_flag(reading, "exited"));
	member_count(reading, "gap_ns", &gap);
	add_seconds(GAP, gap);
	put_cgroups(cgroups);
	put_rows(
	    json_object_get(reading, "counts"), cgroups, "event", put_count);
	put_rows(
	    json_object_get(reading, "metrics"), cgroups, "metric", put_metric);
	labels.size = 0;
}

static void
put_list(const struct options *options, const json_t *list)
{
	const json_t *daemon = json_object_get(list, "daemon");
	const json_t *sessions = json_object_get(list, "sessions");
	double uid = member_number(json_object_get(daemon, "caller"), "uid");
	json_t *session;
	size_t n;

	for (size_t i = 0; i < nitems(health); i++)
		put_member(health[i].family, json_object_get(daemon, "health"),
		    health[i].key, health[i].scale);
	add_count(CONFIG_REFUSED,
	    member_flag(json_object_get(daemon, "health"), "config_refused"));
	add_label("version", member_text(daemon, "version", "?"));
	add_label("backend", member_text(daemon, "backend", NULL));
	add_count(BUILD, 1);
	labels.size = 0;
	json_array_foreach(sessions, n, session)
		if (is_served(options, session, uid))
			put_session(session);
}

/* What to ask the daemon for. */
struct query {
	bool per_cpu, recent, standing;
};

/* The result lasts until the next call. */
static const json_t *
try_call(const struct options *options, struct query query)
{
	char params[96];

	snprintf(params, sizeof(params),
	    "{\"daemon\":true,\"readings\":true%s%s%s}",
	    query.per_cpu ? ",\"per_cpu\":true" : "",
	    query.recent ? ",\"recent\":true" : "",
	    query.standing ? ",\"standing\":true" : "");
	return (connection_try_load(
	    options, "session.list", params, reply_tree_load));
}

/*
 * Asks for less after a refusal, or returns false.  Users' public sessions must
 * not crowd out the standing ones, and an older daemon has no recent windows.
 */
static bool
reduce(struct query *query)
{
	bool too_large = strcmp(pmcd_error_name(), "limit") == 0;

	if (too_large && !query->standing)
		query->standing = true;
	else if (query->recent &&
	    (too_large || strcmp(pmcd_error_name(), "invalid-params") == 0))
		query->recent = false;
	else
		return (false);
	return (true);
}

struct prometheus_page
prometheus_scrape(
    const struct options *options, bool per_cpu, const void *server)
{
	struct query query = { .per_cpu = per_cpu };
	const json_t *list;
	bool up;

	for (int i = RECENT_RATE; i < FAMILIES; i++)
		query.recent |= !excluded[i];
	while ((list = try_call(options, query)) == NULL && reduce(&query))
		continue;
	up = list != NULL;
	add_count(UP, up);
	for_server = server != NULL;
	if (up && for_server)
		new_rows_note_scrape(server, json_object_get(list, "sessions"));
	if (up) {
		add_count(OMITTED, query.standing);
		put_list(options, list);
	}
	finish_page();
	return ((struct prometheus_page){ (char *)page.data, page.size, up });
}
