/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl events lists the events or metrics, and says which work here. */

#include <stdlib.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/command/command.h"
#include "pmcctl/install/install.h"
#include "pmcctl/text/grid.h"
#include "pmcctl/text/reply_fields.h"

static const struct column columns[] = {
	{ .gap = 2 },
	{ .gap = 2 },
	{ .gap = 2 },
	{ .gap = 2 },
	{ .gap = 2, .wraps = true },
};

/* Neighbours of one kind that work, or fail for one reason, share a heading. */
static bool
same_section(const json_t *a, const json_t *b)
{
	return (same_member(a, b, "kind") && same_member(a, b, "reason"));
}

static void
print_heading(const json_t *event, const char *noun, bool first)
{
	bool works = !json_is_false(json_object_get(event, "available"));

	if (!first)
		putchar('\n');
	grid_paragraph(stdout, 0, "%s%s%s%s", member_text(event, "kind", ""),
	    noun, works ? ":" : ", not available here: ",
	    works ? "" : member_text(event, "reason", "no reason was given"));
}

/* Adds an encoding's event (with AMD's high bits), unit mask and counters. */
static void
add_code(struct grid *grid, const json_t *code)
{
	uint64_t select = strtoull(member_text(code, "select", "0"), NULL, 16);

	if (code == NULL) {
		grid_skip(grid, 2);
		return;
	}
	/* An Arm core's is only a number.  On x86 it has flags above that. */
	if (select <= UINT16_MAX)
		grid_add(grid, "event=0x%04x", (unsigned)select);
	else
		grid_add(grid, "event=0x%02x,umask=0x%02x",
		    (unsigned)(select & 0xff) |
			(unsigned)(select >> 24 & 0xf00),
		    (unsigned)(select >> 8 & 0xff));
	grid_add(grid, "%s %s", member_text(code, "core", "counters"),
	    describe_counters(json_object_get(code, "allowed")));
}

/* Adds the default sampling period, the least, and the most as a power of 2. */
static void
add_periods(struct grid *grid, const json_t *period)
{
	uint64_t max = strtoull(member_text(period, "max", "1"), NULL, 10);

	if (period == NULL) {
		grid_skip(grid, 1);
		return;
	}
	grid_add(grid, "period %s (%s to 2^%d)",
	    member_text(period, "default", "?"),
	    member_text(period, "min", "?"), 64 - __builtin_clzll(max | 1));
}

static void
add_event(struct grid *grid, const json_t *event)
{
	const char *alias = member_text(event, "alias", NULL);
	const char *description = member_text(event, "description", "");
	const json_t *codes = json_object_get(event, "codes");

	grid_add(grid, "%s", member_text(event, "name", "?"));
	add_code(grid, json_array_get(codes, 0));
	add_periods(grid, json_object_get(event, "period"));
	if (alias != NULL)
		grid_add(grid, "%s (also %s)", description, alias);
	else
		grid_add(grid, "%s", description);
	for (size_t i = 1; i < json_array_size(codes); i++) {
		grid_skip(grid, 1);
		add_code(grid, json_array_get(codes, i));
		grid_skip(grid, 2);
	}
}

/* Only a metric's first group is shown. */
static void
add_metric(struct grid *grid, const json_t *metric)
{
	const char *group = json_string_value(
	    json_array_get(json_object_get(metric, "groups"), 0));

	grid_add(grid, "%s", member_text(metric, "name", "?"));
	grid_add(grid, "%s", member_text(metric, "unit", ""));
	grid_add(grid, "%s%s", group != NULL ? "in " : "",
	    group != NULL ? group : "");
	grid_skip(grid, 1);
	grid_add(grid, "%s", member_text(metric, "description", ""));
}

static void
print(const struct options *options, json_t *result)
{
	bool metrics = options->list_metrics;
	const char *key = metrics ? "metrics" : "events";
	json_t *events = json_object_get(result, key), *event;
	struct grid grid = GRID(columns);
	size_t i;

	if (json_array_size(events) == 0)
		die("no %s matches \"%s\"", metrics ? "metric" : "event",
		    options->noperands > 0 ? options->operands[0] : "*");
	json_array_foreach(events, i, event) {
		if (i == 0 ||
		    !same_section(event, json_array_get(events, i - 1))) {
			grid_print(&grid, stdout, false);
			print_heading(
			    event, metrics ? "metrics" : " events", i == 0);
		}
		(metrics ? add_metric : add_event)(&grid, event);
	}
	grid_print(&grid, stdout, false);
}

int
command_events(const struct options *options)
{
	json_t *params;

	if (options->install && options->list_metrics)
		die_usage("--install installs the metrics too; drop -M");
	if (options->install)
		return (install_event_files(options));
	params = must(
	    json_pack("{so*}", "pattern", param_text(options->operands[0])));
	return (connection_show(options, FALLBACK_ANNOUNCED,
	    options->list_metrics ? "metrics.list" : "events.list", params,
	    print));
}
