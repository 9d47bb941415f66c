/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Implements --metric-only: a line for each CPU or other place, with a column
 * for each metric.  Without -M, the columns are the default ratios.
 */

#include <sys/param.h>

#include <string.h>

#include "pmcctl/base/hash_table.h"
#include "pmcctl/base/util.h"
#include "pmcctl/stat/per_area.h"
#include "pmcctl/stat/perf_fields.h"

#define COLUMN_WIDTH 18

/* These last from lap to lap, so that the heading stays true. */
static struct hash_table columns;

/* Returns the name of the row's column, for free(3), or NULL if it has none. */
static char *
column_of(const struct printer *printer, const struct row *row)
{
	struct derived derived = { 0 };
	char *name, *column;

	if (row->metric)
		return (perf_name(row));
	if (printer->options->metrics.count > 0 || derived_is_utilization(row))
		return (NULL);
	derived_ratio(&printer->rows, row, 0, &derived);
	if (derived.perf_label == NULL)
		return (NULL);
	name = perf_name(row);
	column = derived.percent || strchr(name, ':') != NULL ?
	    formatted("%s %s", name, derived.perf_label) :
	    formatted("%s", derived.perf_label);
	free(name);
	return (column);
}

/* Returns each row's column, or NO_ID, for free(3). */
static uint32_t *
find_columns(const struct printer *printer)
{
	uint32_t *ids = must(calloc(printer->rows.count + 1, sizeof(*ids)));

	for (size_t i = 0; i < printer->rows.count; i++) {
		char *name = column_of(printer, &printer->rows.items[i]);

		ids[i] = name != NULL ? hash_add(&columns, name, strlen(name)) :
					NO_ID;
		free(name);
	}
	return (ids);
}

static void
put_cell(const struct printer *printer, const char *column, const char *text)
{
	if (printer->options->separator != NULL)
		fprintf(printer->out, "%s%s", text, perf_separator(printer));
	else
		fprintf(printer->out, "%*s ",
		    MAX(COLUMN_WIDTH, (int)strlen(column) + 1), text);
}

static void
print_heading(const struct printer *printer, const struct row *first)
{
	const char *kind = perf_place_kind(printer);
	bool lap = (printer->view & VIEW_LAP) != 0;

	if (printer->options->separator != NULL) {
		if (lap)
			put_cell(printer, "", " time");
		if (kind != NULL)
			put_cell(printer, "", kind);
		if (*first->area != '\0')
			put_cell(printer, "", "cpus");
	} else if (lap)
		perf_put_lap_heading(printer);
	else
		perf_put_place_heading(printer);
	for (uint32_t id = 0; id < columns.count; id++)
		put_cell(
		    printer, hash_key(&columns, id), hash_key(&columns, id));
	if (*first->cgroup != '\0' || printer->options->event_cgroups != NULL)
		put_cell(printer, "", "cgroup");
	fputc('\n', printer->out);
}

/* Takes ownership of the text.  The members of -j are texts, as in perf. */
static void
put_value(
    const struct printer *printer, const char *column, char *text, bool first)
{
	if (printer->options->json_output) {
		fputs(first ? "" : ", ", printer->out);
		perf_put_json_text(printer->out, column, text);
	} else
		put_cell(printer, column, text);
	free(text);
}

static char *
describe(const struct printer *printer, const struct row *row)
{
	const struct options *options = printer->options;
	bool table = options->separator == NULL && !options->json_output;
	struct derived derived;

	if (row == NULL || !perf_derived(printer, row, &derived))
		return (formatted("%s", table ? "-" : ""));
	return (formatted("%.*f%s", derived.decimals, derived.value,
	    table && derived.percent ? "%" : ""));
}

/* Prints the line that has the row with that index, and marks its rows used. */
static void
print_line(const struct printer *printer, uint32_t *ids, size_t index)
{
	const struct rows *rows = &printer->rows;
	const struct row *first = &rows->items[index];
	const struct row **cells = must(calloc(columns.count, sizeof(void *)));

	for (size_t i = index; i < rows->count; i++)
		if (ids[i] != NO_ID &&
		    rows_share_place(first, &rows->items[i])) {
			cells[ids[i]] = &rows->items[i];
			ids[i] = NO_ID;
		}
	if (printer->options->json_output)
		perf_put_json_prefix(printer, first);
	else if (printer->options->separator != NULL)
		perf_put_csv_prefix(printer, first);
	else
		perf_put_table_prefix(printer, first);
	for (uint32_t id = 0; id < columns.count; id++)
		put_value(printer, hash_key(&columns, id),
		    describe(printer, cells[id]), id == 0);
	if (*first->cgroup != '\0')
		put_value(printer, "cgroup", cleaned(first->cgroup), false);
	fputs(printer->options->json_output ? "}\n" : "\n", printer->out);
	free(cells);
}

/* The counts are not shown, so an empty column needs its reason. */
static void
explain_gaps(const struct printer *printer, const uint32_t *ids)
{
	if (columns.count == 0)
		complain("these events have no ratio; name metrics with -M");
	for (size_t i = 0; i < printer->rows.count; i++) {
		const struct row *row = &printer->rows.items[i];

		if (ids[i] != NO_ID && row->state == PMCD_UNSUPPORTED &&
		    row->reason != NULL) {
			complain(
			    "%s is not supported: %s", row->event, row->reason);
			return;
		}
	}
}

static void
print(const struct printer *printer)
{
	const struct options *options = printer->options;
	bool table = options->separator == NULL && !options->json_output;
	bool framed = table && (printer->view & VIEW_LAP) == 0;
	uint32_t *ids = find_columns(printer);

	if (printer->fresh && (table || printer->out != stderr))
		explain_gaps(printer, ids);
	perf_begin(printer);
	if (framed)
		perf_put_title(printer);
	if (!options->json_output && printer->rows.count > 0 &&
	    (printer->fresh || framed || options->interval_clear))
		print_heading(printer, &printer->rows.items[0]);
	for (size_t i = 0; i < printer->rows.count; i++)
		if (ids[i] != NO_ID)
			print_line(printer, ids, i);
	if (framed)
		perf_put_times(printer);
	perf_explain(printer);
	free(ids);
}

const struct format format_metric_only = { .averages = true, .print = print };
