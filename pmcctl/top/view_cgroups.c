/* SPDX-License-Identifier: BSD-2-Clause */

/* Gives top a row for each cgroup, from one session on a pattern of them. */

#include <string.h>

#include "pmcctl/base/hash_table.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/text/reply_fields.h"
#include "pmcctl/top/views.h"

#define EVERY_CGROUP "**"
#define ROOT "/"
#define ROOTS_REST "(rest)"

/* The session keeps removed cgroups' rows, so at this many it is replaced. */
#define REMOVED_MAX 100

/* Where a cgroup is in the ranking, by its path. */
struct place {
	bool shown;
	size_t row;
};

static struct place *
place_of(struct hash_table *places, const json_t *row)
{
	const char *path = member_text(row, "cgroup", "");

	return (hash_at(places, path, strlen(path)));
}

/* A removed cgroup is shown only for the lap in which it last ran. */
static void
show_active(struct hash_table *places, const json_t *reading)
{
	const json_t *row;
	size_t i;

	json_array_foreach(json_object_get(reading, "counts"), i, row)
		if (member_number(json_object_get(row, "lap"), "value") > 0)
			place_of(places, row)->shown = true;
}

/* Returns how many of the listed cgroups have been removed. */
static size_t
add_rows(struct ranking *ranking, struct hash_table *places, const json_t *list)
{
	const json_t *entry;
	size_t i, removed = 0;

	json_array_foreach(list, i, entry) {
		const char *path = member_text(entry, "cgroup", "");
		struct place *place = place_of(places, entry);
		struct ranked_row *row;

		if (member_flag(entry, "removed"))
			removed++;
		else
			place->shown = true;
		place->row = ranking->nrows;
		if (!place->shown)
			continue;
		row = ranking_add_row(ranking, -1, path, NULL);
		row->rest = member_flag(entry, "rest");
		row->has_idle_time =
		    strcmp(path, ROOT) == 0 || strcmp(path, ROOTS_REST) == 0;
	}
	return (removed);
}

static void
add_figures(struct ranking *ranking, struct hash_table *places,
    const json_t *rows, double seconds)
{
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		const struct place *place = place_of(places, row);

		if (place->shown && place->row < ranking->nrows)
			ranking_set(ranking, &ranking->rows[place->row], row,
			    row, seconds);
	}
}

static void
note_missing(struct ranking *ranking, const json_t *cgroups)
{
	const char *reason = member_text(cgroups, "reason", NULL);
	double failed = member_number(cgroups, "failed");

	if (reason != NULL && failed > 0)
		ranking->note =
		    formatted("%.0f cannot be counted: %s", failed, reason);
	else if (reason != NULL)
		ranking->note = formatted("%s", reason);
}

static int
open_session(struct lap_session *session, const struct options *options)
{
	json_t *patterns = options->cgroups.count > 0 ?
	    param_words(&options->cgroups) :
	    json_pack("[s]", EVERY_CGROUP);

	return (lap_open(session, options,
	    json_pack("{s{so}sb}", "target", "cgroup", patterns, "rest",
		!options->no_rest),
	    "cpu-clock," VIEW_EVENTS));
}

int
view_cgroups(
    struct ranking *ranking, const struct options *options, const json_t *info)
{
	static struct lap_session session;
	struct hash_table places = HASH_OF(struct place);
	json_t *reading = lap_read(&session, options);
	const json_t *cgroups = json_object_get(reading, "cgroups");
	size_t removed;

	(void)info;
	ranking->name_heading = "CGROUP";
	ranking->cpu_time = true;
	ranking->hide_operands =
	    options->events.count + options->metrics.count == 0;
	if (reading == NULL)
		return (open_session(&session, options));
	show_active(&places, reading);
	removed = add_rows(ranking, &places, json_object_get(cgroups, "list"));
	add_figures(ranking, &places, json_object_get(reading, "counts"),
	    session.seconds);
	add_figures(ranking, &places, json_object_get(reading, "metrics"),
	    session.seconds);
	note_missing(ranking, cgroups);
	hash_free(&places);
	json_decref(reading);
	if (removed < REMOVED_MAX)
		return (0);
	lap_close(&session, options);
	return (open_session(&session, options));
}
