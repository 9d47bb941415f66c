/* SPDX-License-Identifier: BSD-2-Clause */

/* Prints who is on which counter, from the result of counters.list. */

#include <string.h>

#include "pmcctl/text/counters_table.h"
#include "pmcctl/text/grid.h"
#include "pmcctl/text/reply_fields.h"

static const struct column columns[] = {
	{ .heading = "SOURCE" },
	{ .heading = "EVENTS", .gap = 2 },
	{ .heading = "TARGET", .gap = 2 },
	{ .heading = "FDS", .gap = 2, .right = true },
	{ .heading = "CLIENTS", .gap = 2, .wraps = true },
};

static const struct column hardware_columns[] = {
	{ .heading = "COUNTER" },
	{ .heading = "CPUS", .gap = 2 },
	{ .heading = "STATE", .gap = 2 },
	{ .heading = "EVENT", .gap = 2 },
	{ .heading = "SELECT", .gap = 2 },
	{ .heading = "CLIENTS", .gap = 2, .wraps = true },
};

/* Adds "alice/build, bob (2), another user (3)".  Unnamed ones are counted. */
static void
add_clients(struct grid *grid, json_t *clients)
{
	json_t *unnamed = must(json_object()), *labels = must(json_array());
	json_t *client, *count;
	const char *owner;
	size_t i;

	json_array_foreach(clients, i, client) {
		const char *name = member_text(client, "name", NULL);

		owner = member_text(client, "owner", "?");
		count = json_object_get(unnamed, owner);
		if (name != NULL)
			json_array_append_new(
			    labels, json_sprintf("%s/%s", owner, name));
		else
			json_object_set_new(unnamed, owner,
			    json_integer(json_integer_value(count) + 1));
	}
	json_object_foreach(unnamed, owner, count) {
		long long sessions = json_integer_value(count);

		json_array_append_new(labels,
		    sessions > 1 ? json_sprintf("%s (%lld)", owner, sessions) :
				   json_string(owner));
	}
	grid_add(grid, "%s", describe(labels));
	json_decref(labels);
	json_decref(unnamed);
}

static void
add_line(struct grid *grid, json_t *line, const char *const *keys)
{
	for (; *keys != NULL; keys++) {
		json_t *value = json_object_get(line, *keys);

		grid_add(grid, "%s", value != NULL ? describe(value) : "-");
	}
}

static bool
print_hardware(FILE *out, json_t *lines)
{
	static const char *const keys[] = { "counter", "cpus", "state", "event",
		"select", NULL };
	struct grid grid = GRID(hardware_columns);
	json_t *line;
	size_t i;

	json_array_foreach(lines, i, line) {
		const char *state = member_text(line, "state", "");

		add_line(&grid, line, keys);
		if (strcmp(state, "held") == 0)
			grid_add(&grid, "firmware or another agent");
		else if (strcmp(state, "stolen") == 0)
			grid_add(
			    &grid, "another agent, which took it from pmcd");
		else if (strcmp(state, "free") == 0)
			grid_add(&grid, "-");
		else
			add_clients(&grid, json_object_get(line, "clients"));
	}
	grid_print(&grid, out, true);
	return (i > 0);
}

void
counters_print(FILE *out, json_t *result)
{
	static const char *const keys[] = { "source", "events", "target",
		"descriptors", NULL };
	bool charted = print_hardware(out, json_object_get(result, "hardware"));
	struct grid grid = GRID(columns);
	json_t *counter;
	size_t i;

	json_array_foreach(json_object_get(result, "counters"), i, counter) {
		if (charted &&
		    strcmp(member_text(counter, "source", ""), "kmod") == 0)
			continue;
		add_line(&grid, counter, keys);
		add_clients(&grid, json_object_get(counter, "clients"));
	}
	if (charted && (i == 0 || grid.ncells > 0))
		fputc('\n', out);
	if (i == 0)
		fputs("Nothing is being counted.\n", out);
	grid_print(&grid, out, true);
}
