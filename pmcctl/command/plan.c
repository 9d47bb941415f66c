/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl plan shows how events would be encoded and placed on counters. */

#include <stdlib.h>

#include "pmcctl/client/connection.h"
#include "pmcctl/command/command.h"
#include "pmcctl/text/escape.h"
#include "pmcctl/text/grid.h"
#include "pmcctl/text/reply_fields.h"

static const struct column columns[] = {
	{ .heading = "EVENT" },
	{ .heading = "CORE", .gap = 2 },
	{ .heading = "SELECT", .gap = 2, .right = true },
	{ .heading = "EXTRA", .gap = 2 },
	{ .heading = "ALLOWED", .gap = 2 },
	{ .heading = "COUNTER", .gap = 2 },
	{ .heading = "NOTE", .gap = 2, .wraps = true },
};

static bool
add_event(struct grid *grid, json_t *event)
{
	bool multiplexed = member_flag(event, "multiplexed");
	const char *msr = member_text(event, "extra_msr", NULL);
	const char *note = member_text(event, "note", "");

	grid_add(grid, "%s", member_text(event, "event", "?"));
	grid_add(grid, "%s", member_text(event, "core", ""));
	grid_add(grid, "%s", member_text(event, "select", "-"));
	grid_add(grid, "%s%s%s", member_text(event, "extra", ""),
	    msr != NULL ? " in " : "", msr != NULL ? msr : "");
	grid_add(
	    grid, "%s", describe_counters(json_object_get(event, "allowed")));
	grid_add(grid, "%s", member_text(event, "counter", "-"));
	grid_add(grid, "%s%s%s", multiplexed ? "multiplexed" : "",
	    multiplexed && *note != '\0' ? "; " : "", note);
	return (multiplexed);
}

static void
print_metrics(json_t *metrics)
{
	json_t *metric;
	size_t i;

	json_array_foreach(metrics, i, metric) {
		const char *reason = member_text(metric, "reason", NULL);

		grid_paragraph(stdout, 4, "%s %s %s",
		    member_text(metric, "metric", "?"),
		    reason != NULL ? "is not supported:" : "uses",
		    reason != NULL ?
			reason :
			describe(json_object_get(metric, "events")));
	}
	if (i > 0)
		putchar('\n');
}

static void
print(json_t *result)
{
	json_t *pmu = json_object_get(result, "pmu"), *event;
	struct grid grid = GRID(columns);
	bool multiplexed = false;
	size_t i;

	grid_paragraph(stdout, 0, "%s (%s, %s)", member_text(pmu, "title", "?"),
	    member_text(pmu, "name", "?"), member_text(pmu, "id", "?"));
	putchar('\n');
	json_array_foreach(json_object_get(result, "events"), i, event)
		multiplexed |= add_event(&grid, event);
	grid_print(&grid, stdout, true);
	putchar('\n');
	print_metrics(json_object_get(result, "metrics"));
	grid_paragraph(stdout, 0, "%s",
	    multiplexed ? "The multiplexed events take turns, so their counts "
			  "are estimates. COUNTER shows the first turn." :
			  "Nothing is multiplexed.");
}

int
command_plan(const struct options *options)
{
	json_t *params, *result;

	if (options->events.count + options->metrics.count == 0)
		die_usage("plan needs events; give them with -e or -M");
	params = must(json_pack("{so* so* so*}", "events",
	    param_words(&options->events), "metrics",
	    param_words(&options->metrics), "pmu", param_text(options->pmu)));
	connection_open(options, FALLBACK_QUIET);
	result = connection_call("events.plan", params);
	if (options->json) {
		json_object_del(result, "pmu"); /* only the table's title */
		text_json_line(stdout, result);
	} else {
		print(result);
		json_decref(result);
	}
	return (EXIT_SUCCESS);
}
