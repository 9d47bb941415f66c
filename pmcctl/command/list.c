/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl list shows the sessions. */

#include "pmcctl/client/connection.h"
#include "pmcctl/command/command.h"
#include "pmcctl/text/grid.h"
#include "pmcctl/text/reply_fields.h"

static const struct column columns[] = {
	{ .heading = "SESSION" },
	{ .heading = "OWNER", .gap = 2 },
	{ .heading = "STATE", .gap = 2 },
	{ .heading = "TARGET", .gap = 2 },
	{ .heading = "EVENTS", .gap = 2, .wraps = true },
};

/* A session is called by its name if it has one, and otherwise by its id. */
static void
add_session(struct grid *grid, json_t *session)
{
	json_t *name = json_object_get(session, "name");
	json_t *running = json_object_get(session, "running");

	if (!json_is_string(name))
		name = json_object_get(session, "session");
	grid_add(grid, "%s", name != NULL ? describe(name) : "-");
	grid_add(grid, "%s", member_text(session, "owner", "?"));
	if (running != NULL)
		grid_add(grid, "%s%s",
		    json_is_true(running) ? "running" : "stopped",
		    member_flag(session, "public") ? ", public" : "");
	else
		grid_add(grid, "private");
	grid_add(grid, "%s", describe(json_object_get(session, "target")));
	grid_add(grid, "%s", describe(json_object_get(session, "events")));
}

static void
print(const struct options *options, json_t *result)
{
	struct grid grid = GRID(columns);
	json_t *session;
	size_t i;

	(void)options;
	json_array_foreach(json_object_get(result, "sessions"), i, session)
		add_session(&grid, session);
	if (i == 0)
		puts("There are no sessions.");
	grid_print(&grid, stdout, true);
	fflush(stdout);
	complain(
	    "list shows sessions; for what perf list shows, run pmcctl events");
}

int
command_list(const struct options *options)
{
	/* Sessions take no arguments, so these can only mean perf's list. */
	if (options->as_perf || options->noperands > 0 || options->raw_dump ||
	    options->no_desc)
		return (command_perf_list(options));
	return (connection_show(
	    options, FALLBACK_NONE, "session.list", NULL, print));
}
