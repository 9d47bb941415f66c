/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The text is built by hand, as stdio would double the work of a scrape. Its
 * memory is kept for the next page.
 */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/export/sheet.h"
#include "pmcctl/util.h"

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
	[CONNECTIONS] = { "pmcd_connections", "Open connections." },
	[SESSIONS] = { "pmcd_sessions", "Sessions of all users." },
	[UNSAVED] = { "pmcd_unsaved_sessions",
	    "Named sessions that could not be written to state-dir." },
	[OMITTED] = { "pmcd_user_sessions_omitted",
	    "1 if only the standing sessions would fit in a reply." },
	[REQUESTS] = { "pmcd_requests_total", "Requests served." },
	[ERRORS] = { "pmcd_request_errors_total", "Requests refused." },
	[RUNNING] = { "pmcd_session_running", "Whether the session counts." },
	[GAP] = { "pmcd_session_gap_seconds_total",
	    "Time that restarts of the daemon left unmeasured." },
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
	/* clang-format on */
};

struct text {
	char *bytes;
	size_t length, room;
};

static struct text parts[FAMILIES], labels, page;

static inline void
add(struct text *text, const char *bytes, size_t length)
{
	if (length >= text->room - text->length) {
		text->room = 2 * (text->room + length) + 1;
		text->bytes = must(realloc(text->bytes, text->room));
	}
	memcpy(text->bytes + text->length, bytes, length);
	text->length += length;
}

static inline void
add_string(struct text *text, const char *string)
{
	add(text, string, strlen(string));
}

size_t
sheet_label(const char *name, const char *value)
{
	size_t before = labels.length;

	if (value == NULL)
		return (before);
	add(&labels, before > 0 ? "," : "{", 1);
	add_string(&labels, name);
	add_string(&labels, "=\"");
	for (; *value != '\0'; value++) {
		if (*value == '\\' || *value == '"' || *value == '\n')
			add_string(&labels, "\\");
		add(&labels, *value == '\n' ? "n" : value, 1);
	}
	add_string(&labels, "\"");
	return (before);
}

void
sheet_cut(size_t length)
{
	labels.length = length;
}

static void
put(enum family family, const char *value, size_t length)
{
	struct text *part = &parts[family];

	add_string(part, families[family].name);
	if (labels.length > 0) {
		add(part, labels.bytes, labels.length);
		add_string(part, "}");
	}
	add_string(part, " ");
	add(part, value, length);
	add_string(part, "\n");
}

void
sheet_put_count(enum family family, uint64_t count)
{
	char text[PROTO_U64_SIZE];

	put(family, text, proto_u64_format(text, count));
}

void
sheet_put_seconds(enum family family, uint64_t ns)
{
	char text[2 * PROTO_U64_SIZE];
	size_t whole = proto_u64_format(text, ns / NS_PER_S);
	size_t length =
	    whole + proto_u64_format(text + whole, NS_PER_S + ns % NS_PER_S);

	/* The added second kept the fraction's leading zeros. */
	text[whole] = '.';
	put(family, text, length);
}

void
sheet_put_real(enum family family, double value)
{
	char text[32];

	if (value >= 0 && value < 1e15 && value == (double)(uint64_t)value)
		sheet_put_count(family, (uint64_t)value);
	else if (isfinite(value))
		put(family, text,
		    (size_t)snprintf(text, sizeof(text), "%.15g", value));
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

const char *
sheet_turn(size_t *length)
{
	page.length = 0;
	for (int i = 0; i < FAMILIES; i++) {
		const char *name = families[i].name;

		if (parts[i].length == 0)
			continue;
		add_comment("# HELP ", name, families[i].help);
		add_comment("# TYPE ", name,
		    strcmp(strrchr(name, '_'), "_total") == 0 ? "counter" :
								"gauge");
		add(&page, parts[i].bytes, parts[i].length);
		parts[i].length = 0;
	}
	*length = page.length;
	return (page.bytes);
}
