/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl compare pairs the rows of two stat files, and applies --fail-above. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/command/command.h"
#include "pmcctl/compare/change.h"

#define DRIFT_PERCENT 10

/* Returns the length of the row's name if the list starts with it, or 0. */
static size_t
starts_with(const char *list, const struct row *row)
{
	const char *suffix = row_suffix(row);
	size_t len = strlen(row->event);

	if ((row->metric ? strncasecmp : strncmp)(list, row->event, len) != 0)
		return (0);
	if (strncmp(list + len, suffix, strlen(suffix)) == 0)
		len += strlen(suffix);
	return (list[len] == ',' || list[len] == '\0' ? len : 0);
}

/* Each row is paired once, so an event that was counted twice pairs in turn. */
static const struct row *
take_match(const struct rows *rows, bool *taken, const struct row *row)
{
	for (size_t i = 0; i < rows->count; i++)
		if (!taken[i] && rows->items[i].metric == row->metric &&
		    strcmp(rows->items[i].cgroup, row->cgroup) == 0 &&
		    strcmp(rows->items[i].event, row->event) == 0) {
			taken[i] = true;
			return (&rows->items[i]);
		}
	return (NULL);
}

static struct change *
new_change(struct comparison *comparison)
{
	comparison->changes = grow(comparison->changes, comparison->count,
	    sizeof(*comparison->changes));
	return (&comparison->changes[comparison->count++]);
}

static void
pair(struct comparison *comparison)
{
	const struct rows *old = &comparison->old.rows;
	const struct rows *new = &comparison->new.rows;
	bool *taken = must(calloc(new->count + 1, sizeof(*taken)));

	for (size_t i = 0; i < old->count; i++)
		change_compute(new_change(comparison), &old->items[i],
		    take_match(new, taken, &old->items[i]), comparison->drift);
	for (size_t i = 0; i < new->count; i++)
		if (!taken[i])
			change_compute(new_change(comparison), NULL,
			    &new->items[i], comparison->drift);
	free(taken);
}

/* Names may hold commas, so a list is split by the names in the files. */
static void
choose_from(
    struct comparison *chosen, const struct comparison *all, const char *list)
{
	while (*list != '\0') {
		size_t len = 0;

		for (size_t i = 0; i < all->count && len == 0; i++)
			len = starts_with(list, all->changes[i].row);
		if (len == 0)
			die("neither file has the event, metric or region \"%.*s\"",
			    (int)strcspn(list, ","), list);
		for (size_t i = 0; i < all->count; i++)
			if (starts_with(list, all->changes[i].row) == len)
				*new_change(chosen) = all->changes[i];
		list += len + strspn(list + len, ", ");
	}
}

static void
choose(struct comparison *comparison, const struct options *options)
{
	struct comparison all = *comparison;

	comparison->changes = NULL;
	comparison->count = 0;
	for (size_t i = 0; i < options->events.count; i++)
		choose_from(comparison, &all, options->events.items[i]);
	for (size_t i = 0; i < options->metrics.count; i++)
		choose_from(comparison, &all, options->metrics.items[i]);
	free(all.changes);
}

/* Returns the names of a file's events, for free(3). */
static char *
list_events(const struct rows *rows)
{
	char *text = NULL;
	size_t len;
	FILE *out = must(open_memstream(&text, &len));

	for (size_t i = 0; i < rows->count; i++)
		if (row_is_event(&rows->items[i]))
			fprintf(out, "%s%s", ftell(out) > 0 ? "," : "",
			    rows->items[i].event);
	fclose(out);
	return (must(text));
}

static void
warn_if_no_event_is_shared(const struct comparison *comparison)
{
	char *old, *new;

	for (size_t i = 0; i < comparison->count; i++) {
		const struct change *change = &comparison->changes[i];

		if (change->old != NULL &&
		    change->new != NULL &&row_is_event(change->row))
			return;
	}
	old = list_events(&comparison->old.rows);
	new = list_events(&comparison->new.rows);
	complain("the files have different events: %s has %.300s, and %s has "
		 "%.300s; give stat the same -e for both",
	    comparison->old.path, old, comparison->new.path, new);
	free(old);
	free(new);
}

/* A rise in a metric, such as IPC, may be good news. */
static void
mark_judged(struct comparison *comparison, bool chosen)
{
	bool other_events = false;

	for (size_t i = 0; i < comparison->count; i++) {
		const struct row *row = comparison->changes[i].row;

		other_events |= row_is_event(row) && row_fully_counted(row) &&
		    !is_scheduler_event(row->event);
	}
	for (size_t i = 0; i < comparison->count; i++) {
		const struct row *row = comparison->changes[i].row;

		comparison->changes[i].judged = chosen ||
		    !(row->metric ||
			(other_events && is_scheduler_event(row->event)));
	}
}

/* Returns the exit status for --fail-above.  A missing count must not pass. */
static int
gate_status(const struct comparison *comparison, bool all_needed)
{
	bool rose = false, incomparable = false, compared = false;

	for (size_t i = 0; i < comparison->count; i++) {
		const struct change *change = &comparison->changes[i];

		if (!change->judged)
			continue;
		if (change->result != CHANGE_UNKNOWN)
			compared |= all_needed || row_is_event(change->row);
		else if (all_needed || row_fully_counted(change->old)) {
			complain("%s cannot be compared: %s",
			    change->row->event, change->reason);
			incomparable = true;
		}
		if (change_exceeds(change, comparison->limit)) {
			complain("%s rose by more than %g%%",
			    change->row->event, comparison->limit);
			rose = true;
		}
	}
	if (!compared && !incomparable)
		complain("no event was counted in both files; to judge the "
			 "time alone, give -e " ELAPSED_ROW);
	if (rose)
		return (EXIT_ROSE);
	return (incomparable || !compared ? EXIT_TROUBLE : EXIT_SUCCESS);
}

int
command_compare(const struct options *options)
{
	struct comparison comparison = { .old.path = options->operands[0],
		.new.path = options->operands[1],
		.drift =
		    options_percent("--drift", options->drift, DRIFT_PERCENT),
		.limit = options_percent(
		    "--fail-above", options->fail_above, INFINITY) };
	bool chosen = options->events.count + options->metrics.count > 0;
	int status = EXIT_SUCCESS;

	runs_load(&comparison.old, options->ignore_failure);
	runs_load(&comparison.new, options->ignore_failure);
	pair(&comparison);
	if (chosen)
		choose(&comparison, options);
	else
		warn_if_no_event_is_shared(&comparison);
	mark_judged(&comparison, chosen);
	if (options->json)
		comparison_print_json(&comparison);
	else
		comparison_print_table(&comparison);
	if (check_written(stdout, "standard output") == -1)
		exit(EXIT_TROUBLE);
	if (options->fail_above != NULL)
		status = gate_status(&comparison, chosen);
	free(comparison.changes);
	rows_clear(&comparison.old.rows);
	rows_clear(&comparison.new.rows);
	return (status);
}
