/* SPDX-License-Identifier: BSD-2-Clause */

/* Takes the times, memory, events, metrics and regions from each run. */

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/bench/quantities.h"
#include "pmcctl/compare/change.h"

/*
 * Two copies of one file can differ by this much in resident memory, as the
 * kernel maps whichever neighbouring pages it has cached.
 */
#define MEMORY_SLACK (1024 * 1024)

struct destination {
	struct results *results;
	size_t command;
};

static struct quantity *
add_value(const struct destination *to, enum quantity_kind kind,
    const char *name, const char *unit, double value)
{
	struct quantity *quantity = results_find(to->results, kind, name, unit);

	results_add(to->results, &quantity->series[to->command], value);
	return (quantity);
}

static double
seconds(struct timeval time)
{
	return ((double)time.tv_sec + (double)time.tv_usec / 1e6);
}

/* The kernel splits CPU time by sampling, so only the sum is judged. */
static void
add_usage(const struct destination *to, const struct command_end *end)
{
	double elapsed = (double)end->elapsed_ns / NS_PER_S;
	double user = seconds(end->usage.ru_utime);
	double system = seconds(end->usage.ru_stime);
	struct quantity *quantity;

	quantity =
	    add_value(to, QUANTITY_USAGE, ELAPSED_ROW, UNIT_SECONDS, elapsed);
	quantity->judged = true;
	add_value(to, QUANTITY_USAGE, "user", UNIT_SECONDS, user);
	add_value(to, QUANTITY_USAGE, "system", UNIT_SECONDS, system);
	quantity = add_value(
	    to, QUANTITY_USAGE, "cpu-time", UNIT_SECONDS, user + system);
	quantity->judged = true;
	quantity = add_value(to, QUANTITY_USAGE, "peak-memory", UNIT_BYTES,
	    1024 * (double)end->usage.ru_maxrss);
	quantity->judged = true;
	quantity->slack = MEMORY_SLACK;
}

/* Returns the seconds in an event's unit, or 0 if that is not one of time. */
static double
seconds_in(const char *unit)
{
	if (strcmp(unit, "msec") == 0)
		return (1e-3);
	return (strcmp(unit, "ns") == 0 ? 1e-9 : 0);
}

/* A rise in a metric, such as IPC, may be good news, so it is not judged. */
static void
add_row(const struct destination *to, enum quantity_kind kind,
    const struct row *row)
{
	double factor = seconds_in(row->unit);
	struct quantity *quantity = results_find(to->results, kind, row->event,
	    factor > 0 ? UNIT_SECONDS : row->unit);
	struct series *series = &quantity->series[to->command];

	quantity->suffix = row_suffix(row);
	quantity->judged = !row->metric && !is_scheduler_event(row->event);
	series->estimated |= row->state == PMCD_ESTIMATED;
	if (row_fully_counted(row))
		results_add(to->results, series,
		    (double)row_value(row) * (factor > 0 ? factor : 1));
	else if (series->reason == NULL && row->reason != NULL)
		series->reason = must(strdup(row->reason));
}

/* The session's own row gives the event's name and unit. */
static void
add_region_event(const struct destination *to, const struct regions *regions,
    const struct region *region, const char *name, unsigned column,
    const struct row *whole)
{
	struct row row = { .event = formatted("%s:%s", name, whole->event),
		.unit = whole->unit,
		.scale = whole->scale,
		.narrowed = whole->narrowed,
		.runs = 1 };
	const char *reason;

	row.state = region_state(regions, region, column, &reason);
	row.reason = reason != NULL ? must(strdup(reason)) : NULL;
	stats_add(&row.value, region->cells[column].value[EXTENT_INCLUSIVE]);
	add_row(to, QUANTITY_REGION, &row);
	free(row.event);
	free(row.reason);
}

static void
add_region(const struct destination *to, const struct regions *regions,
    const struct region *region, const struct rows *rows)
{
	char *path = region_path(region);
	char *name = formatted(REGION_ROW_PREFIX "%s", path);
	uint64_t ns = region->cells[0].value[EXTENT_INCLUSIVE];
	struct quantity *quantity = add_value(
	    to, QUANTITY_REGION, name, UNIT_SECONDS, (double)ns / NS_PER_S);

	quantity->judged = true;
	for (unsigned c = 1; c < regions->columns && c <= rows->count; c++)
		if (rows->items[c - 1].state != PMCD_UNSUPPORTED)
			add_region_event(
			    to, regions, region, name, c, &rows->items[c - 1]);
	free(name);
	free(path);
}

void
quantities_add_run(struct results *results, size_t command,
    const struct command_end *end, const struct run_counts *counts)
{
	const struct destination to = { results, command };
	const struct regions *regions = &counts->regions;
	struct rows rows = { 0 };

	add_usage(&to, end);
	if (counts->reading != NULL)
		rows_add(&rows, counts->reading, 0);
	for (size_t i = 0; i < rows.count; i++)
		add_row(&to,
		    rows.items[i].metric ? QUANTITY_METRIC : QUANTITY_EVENT,
		    &rows.items[i]);
	for (const struct region *r = &regions->root;
	     (r = regions_next(r)) != NULL;)
		if (r->calls > 0)
			add_region(&to, regions, r, &rows);
	rows_clear(&rows);
}

/* Marks the quantities whose name starts the list, and returns its length. */
static size_t
choose_first(struct results *results, const char *list)
{
	struct quantity *quantity;
	size_t longest = 0;

	for (size_t i = 0; (quantity = results_quantity(results, i)) != NULL;
	     i++) {
		size_t len = strlen(quantity->name);

		if (strncmp(list, quantity->name, len) != 0)
			continue;
		if (strncmp(list + len, quantity->suffix,
			strlen(quantity->suffix)) == 0)
			len += strlen(quantity->suffix);
		if (list[len] != ',' && list[len] != '\0')
			continue;
		quantity->judged = quantity->required = true;
		if (len > longest)
			longest = len;
	}
	return (longest);
}

/* Names may hold commas, so a list is split by the names that there are. */
static void
choose_each(struct results *results, const char *list)
{
	while (*list != '\0') {
		size_t len = choose_first(results, list);

		if (len == 0)
			die("--judge: nothing that was measured is called "
			    "\"%.*s\"; give elapsed, user, system, cpu-time, "
			    "peak-memory, an event, a metric or region:PATH",
			    (int)strcspn(list, ","), list);
		list += len + strspn(list + len, ", ");
	}
}

void
quantities_choose(struct results *results, const struct options *options)
{
	struct quantity *quantity;

	for (size_t i = 0; (quantity = results_quantity(results, i)) != NULL;
	     i++)
		if (options->judged.count > 0)
			quantity->judged = false;
		else if (options->events.count > 0 &&
		    quantity->kind == QUANTITY_EVENT)
			quantity->judged = quantity->required = true;
	for (size_t i = 0; i < options->judged.count; i++)
		choose_each(results, options->judged.items[i]);
}
