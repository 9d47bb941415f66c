/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes the text of top's panes for CPUs and for sessions. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/text/grid.h"
#include "pmcctl/text/reply_fields.h"
#include "pmcctl/top/panes.h"

static const struct column session_columns[] = {
	{ .heading = "SESSION" },
	{ .heading = "RATE/s", .gap = 2, .right = true, .width = 8 },
	{ .heading = "TOTAL", .gap = 2, .right = true, .width = 8 },
	{ .heading = "STATE", .gap = 2 },
	{ .heading = "EVENT", .gap = 2 },
	{ .heading = "CGROUP", .gap = 2 },
};

/* Adds three or four digits and a multiple, as in "12.3M", or "-" for NAN. */
static void
add_short(struct grid *grid, const char *prefix, double value)
{
	static const char *const multiples[] = { "", "K", "M", "G", "T", "P",
		"E" };
	size_t power = 0;
	int decimals;

	for (; fabs(value) >= 999.5 && power < nitems(multiples) - 1; power++)
		value /= 1000;
	if ((power == 0 && value == floor(value)) || fabs(value) >= 99.95)
		decimals = 0;
	else
		decimals = fabs(value) >= 9.995 ? 1 : 2;
	if (isnan(value))
		grid_add(grid, "-");
	else
		grid_add(grid, "%s%.*f%s", prefix, decimals, value,
		    multiples[power]);
}

/* Returns a cell's value in the row's unit, or NAN if there is none. */
static double
value_of(const json_t *row, const json_t *cell)
{
	const json_t *scale = json_object_get(row, "scale");

	return (member_number(cell, "value") *
	    (scale != NULL ? json_number_value(scale) : 1));
}

static bool
is_in_state(const json_t *cell, const char *state)
{
	return (strcmp(member_text(cell, "state", ""), state) == 0);
}

static void
add_lap(
    struct grid *grid, const json_t *row, const json_t *cell, double seconds)
{
	const json_t *lap = json_object_get(cell, "lap");

	add_short(grid, is_in_state(lap, "exact") ? "" : "~",
	    value_of(row, lap) /
		(json_object_get(row, "metric") != NULL ? 1 : seconds));
}

static const json_t *
cell_for(const json_t *row, const json_t *cpu)
{
	json_t *cell;
	size_t i;

	json_array_foreach(json_object_get(row, "cpus"), i, cell)
		if (json_equal(json_object_get(cell, "cpu"), cpu))
			return (cell);
	return (NULL);
}

void
pane_cpus(FILE *out, json_t *reading, double seconds)
{
	static const char *const lists[] = { "metrics", "counts" };
	struct column columns[GRID_COLUMNS_MAX] = { { .heading = "CPU" } };
	struct grid grid = { .columns = columns, .ncolumns = 1 };

	json_t *rows[GRID_COLUMNS_MAX] = { NULL }, *row, *cell;
	size_t i;

	for (size_t list = 0; list < nitems(lists); list++) {
		json_array_foreach(
		    json_object_get(reading, lists[list]), i, row) {
			char *name;

			if (is_in_state(row, "unsupported") ||
			    grid.ncolumns == GRID_COLUMNS_MAX)
				continue;
			name = cleaned(member_text(
			    row, list == 0 ? "metric" : "event", "?"));
			rows[grid.ncolumns] = row;
			columns[grid.ncolumns] =
			    (struct column){ .gap = 2, .right = true };
			columns[grid.ncolumns++].heading =
			    formatted("%s%s", name, list == 0 ? "" : "/s");
			free(name);
		}
	}
	if (grid.ncolumns == 1) {
		fputs("CPUs: this machine counts none of those events.\n", out);
		return;
	}
	grid_add(&grid, "all");
	for (size_t c = 1; c < grid.ncolumns; c++)
		add_lap(&grid, rows[c], rows[c], seconds);
	json_array_foreach(json_object_get(rows[1], "cpus"), i, cell) {
		json_t *cpu = json_object_get(cell, "cpu");

		grid_add(&grid, "%s", describe(cpu));
		for (size_t c = 1; c < grid.ncolumns; c++)
			add_lap(
			    &grid, rows[c], cell_for(rows[c], cpu), seconds);
	}
	grid_print(&grid, out, true);
	for (size_t c = 1; c < grid.ncolumns; c++)
		free((char *)columns[c].heading);
}

struct history {
	json_t *before, *now; /* [value, time, rate] by row */
};

/* A public session is refreshed once a second, so a reading can come twice. */
static double
rate_of(struct history *history, const char *key, double value, double time)
{
	const json_t *last = json_object_get(history->before, key);
	double seconds = time - json_number_value(json_array_get(last, 1));
	double rate = NAN;

	if (last != NULL && seconds > 0)
		rate = (value - json_number_value(json_array_get(last, 0))) /
		    seconds;
	else if (json_is_number(json_array_get(last, 2)))
		rate = json_number_value(json_array_get(last, 2));
	json_object_set_new(history->now, key,
	    json_pack("[ffo?]", value, time, json_real(rate)));
	return (rate);
}

static void
add_line(struct grid *grid, const char *label, const json_t *row, double rate,
    const char *state)
{
	const char *unit = member_text(row, "unit", "");

	grid_add(grid, "%s", label);
	add_short(grid, "", rate);
	add_short(grid, "", value_of(row, row));
	grid_add(
	    grid, "%s", state != NULL ? state : member_text(row, "state", "?"));
	grid_add(grid, *unit != '\0' ? "%s (%s)" : "%s",
	    member_text(row, "event", member_text(row, "metric", "?")), unit);
	grid_add(grid, "%s", member_text(row, "cgroup", ""));
}

static void
add_session(struct grid *grid, json_t *session, struct history *history)
{
	json_t *reading = json_object_get(session, "reading"), *row;
	json_int_t id = json_integer_value(json_object_get(session, "session"));
	double time = member_number(reading, "time_ns") / NS_PER_S;
	char *label = formatted("%s/%s", member_text(session, "owner", "?"),
	    member_text(session, "name", "-"));
	const char *state = NULL;
	size_t i;

	if (member_flag(reading, "exited"))
		state = "exited";
	else if (!member_flag(reading, "running"))
		state = "stopped";
	json_array_foreach(json_object_get(reading, "counts"), i, row) {
		/* A cgroup's rows move, so they are known by their epoch. */
		char *key = formatted("%lld %s %zu %s", id,
		    member_text(
			row, "epoch", member_text(reading, "epoch", "")),
		    json_object_get(row, "cgroup") != NULL ? 0 : i,
		    member_text(row, "event", ""));

		add_line(grid, i == 0 ? label : "", row,
		    rate_of(history, key, value_of(row, row), time), state);
		free(key);
	}
	json_array_foreach(json_object_get(reading, "metrics"), i, row)
		add_line(grid, "", row, NAN, state);
	free(label);
}

void
pane_sessions(
    FILE *out, json_t *sessions, const json_t *except, json_t **memory)
{
	struct history history = { *memory, must(json_object()) };
	struct grid grid = GRID(session_columns);
	json_t *session;
	size_t i, hidden = 0;

	json_array_foreach(sessions, i, session) {
		if (json_object_get(session, "reading") == NULL)
			hidden++;
		else if (!json_equal(
			     json_object_get(session, "session"), except))
			add_session(&grid, session, &history);
	}
	if (grid.ncells == 0 && hidden == 0)
		fputs("There are no other sessions.\n", out);
	grid_print(&grid, out, true);
	if (hidden > 0)
		fprintf(out, "Other users have %zu private session%s.\n",
		    hidden, hidden == 1 ? "" : "s");
	json_decref(*memory);
	*memory = history.now;
}
