/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes the text of top's panes for CPUs and for sessions. */

#include <math.h>
#include <stdlib.h>

#include "pmcctl/text/reply_fields.h"
#include "pmcctl/top/figures.h"
#include "pmcctl/top/panes.h"
#include "pmcctl/top/views.h"

static const struct column session_columns[] = {
	{ .heading = "SESSION" },
	{ .heading = "RATE/s", .gap = 2, .right = true, .width = 8 },
	{ .heading = "TOTAL", .gap = 2, .right = true, .width = 8 },
	{ .heading = "STATE", .gap = 2 },
	{ .heading = "EVENT", .gap = 2 },
	{ .heading = "CGROUP", .gap = 2 },
};

void
pane_cpus(FILE *out, const json_t *reading, double seconds)
{
	static struct ranking ranking = { .rate_suffix = "/s" };

	view_add_cpus(&ranking, reading, seconds);
	if (ranking.ncolumns == 0)
		fputs("CPUs: this machine counts none of those events.\n", out);
	else
		ranking_print(&ranking, out, 0, 0);
	ranking_clear(&ranking);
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
	figure_add(grid, "", rate);
	figure_add(grid, "", figure_value(row, row));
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
		    rate_of(history, key, figure_value(row, row), time), state);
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
