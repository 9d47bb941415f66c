/* SPDX-License-Identifier: BSD-2-Clause */

/* The families of series, and a page of them in Prometheus's text format. */

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/export/series.h"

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
series_exclude(const char *list)
{
	char *copy = must(strdup(list)), *rest = copy, *pattern;

	while ((pattern = strsep(&rest, ", ")) != NULL)
		if (*pattern != '\0')
			exclude_matches(pattern);
	free(copy);
}

bool
series_is_excluded(enum family family)
{
	return (excluded[family]);
}

static void
add_string(struct bytes *text, const char *string)
{
	put_bytes(text, string, strlen(string));
}

size_t
series_push_label(const char *name, const char *value)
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

void
series_pop_labels(size_t mark)
{
	labels.size = mark;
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

void
series_add_count(enum family family, uint64_t count)
{
	char text[PROTO_U64_SIZE];

	add_series(family, text, proto_u64_format(text, count));
}

void
series_add_seconds(enum family family, uint64_t ns)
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
 * The last fraction's text is kept, because printing one is slow, and an exact
 * rate is also both of its bounds.
 */
void
series_add_real(enum family family, double value)
{
	static char text[32];
	static double printed;

	if (value >= 0 && value < 1e15 && value == (double)(uint64_t)value) {
		series_add_count(family, (uint64_t)value);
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

const struct bytes *
series_finish_page(void)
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
	return (&page);
}
