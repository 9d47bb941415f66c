/* SPDX-License-Identifier: BSD-2-Clause */

/* Prints the default format of stat and read, a table for people. */

#include <sys/param.h>

#include "pmcctl/stat/derived.h"
#include "pmcctl/stat/printer.h"
#include "pmcctl/text/footnotes.h"
#include "pmcctl/text/grid.h"

#define LAP_LINES_PER_HEADING 40
#define INDENTED_LEVELS 9

static const struct column columns[] = {
	{ .heading = "time", .gap = 1, .right = true },
	{ .heading = "CPU", .gap = 1, .right = true },
	{ .heading = "thread", .gap = 1, .right = true },
	{ .heading = "count", .gap = 1, .right = true, .width = 13 },
	{ .gap = 1 }, /* unit */
	{ .heading = "event", .gap = 2 },
	{ .gap = 2, .right = true }, /* derived */
	{ .gap = 1 },		     /* its label */
	{ .heading = "std dev", .gap = 1, .right = true },
	{ .heading = "error", .gap = 1, .right = true },
	{ .heading = "measured", .gap = 1, .right = true },
	{ .gap = 1 }, /* note */
	{ .heading = "cgroup", .gap = 2 },
};

/* These last from lap to lap, so that columns stay put and notes come once. */
static struct grid grid = GRID(columns);
static size_t lines_since_heading;
static bool narrowing_explained;

static void
add_value(const struct printer *printer, const struct row *row)
{
	if (row_has_value(row)) {
		const char *mark = row->metric ? "~ " : ">= ";

		if (row->state < PMCD_PARTIAL)
			mark = "";
		if (printer->options->no_big_num)
			grid_add(&grid, "%s%.*Lf", mark, row_decimals(row),
			    row_value(row));
		else
			grid_add(&grid, "%s%s", mark,
			    NUMBER(row_value(row), row_decimals(row)));
		grid_add(&grid, "%s", row->unit);
	} else {
		grid_add(&grid, "%s",
		    row->state == PMCD_UNSUPPORTED ? "not supported" :
						     "not counted");
		grid_skip(&grid, 1);
	}
}

/* Metrics that were asked for replace the default ratios and rates. */
static void
add_derived(const struct printer *printer, const struct row *row)
{
	double elapsed = row_elapsed(row, &printer->elapsed);
	struct derived derived;
	bool rate = false;

	if (!printer->rows.items[printer->rows.count - 1].metric &&
	    (derived_ratio(&printer->rows, row, elapsed, &derived) ||
		(rate = derived_rate(row, elapsed, &derived)))) {
		grid_add(&grid, "%.*f%s", derived.decimals, derived.value,
		    derived.percent ? "%" : "");
		grid_add(&grid, "%s%s", derived.label, rate ? " elapsed" : "");
	} else if (2 * row->runs_over > row->runs) {
		grid_skip(&grid, 1);
		grid_add(&grid, "over threshold");
	} else
		grid_skip(&grid, 2);
}

static void
add_percent(double share)
{
	grid_add(&grid, "±%.*f%%", share < 0.0995 ? 2 : 0, 100 * share);
}

static void
add_spread(const struct stats *stats)
{
	if (stats->count > 1)
		add_percent(stats_spread(stats));
	else
		grid_skip(&grid, 1);
}

static void
add_accuracy(const struct row *row)
{
	add_spread(&row->value);
	if (row->state != PMCD_ESTIMATED) {
		grid_skip(&grid, 2);
		return;
	}
	if (row->margin.count < row->value.count)
		grid_add(&grid, "unbounded");
	else if (row->value.mean > 0)
		add_percent((double)(row->margin.mean / row->value.mean));
	else
		grid_add(&grid, "%s%s", row->metric ? "±" : "+",
		    NUMBER(row->margin.mean * row->scale, row->metric ? 2 : 0));
	/* Rounded down, so that only an exact count could show 100%. */
	if (row->metric)
		grid_skip(&grid, 1);
	else
		grid_add(&grid, "%d%%", (int)(100 * row_share_measured(row)));
}

static void
add_note(const struct row *row)
{
	const char *reason =
	    row->reason != NULL ? row->reason : "no reason was given";

	if (row_has_value(row) && row->value.count < row->runs)
		grid_add(&grid, "[%zu]",
		    footnotes_add("counted in %ld of %ld runs: %s",
			row->value.count, row->runs, reason));
	else if (row->state >= PMCD_PARTIAL)
		grid_add(&grid, "[%zu]",
		    footnotes_add(
			"%s%s", row_has_value(row) ? "partial: " : "", reason));
	else if (row->metric && row->reason != NULL)
		grid_add(&grid, "[%zu]", footnotes_add("%s", reason));
	else
		grid_skip(&grid, 1);
}

static void
add_row(const struct printer *printer, const struct row *row)
{
	if ((printer->view & VIEW_LAP) != 0)
		grid_add(&grid, "%7.3f", printer->time);
	else
		grid_skip(&grid, 1);
	if (row->cpu >= 0)
		grid_add(&grid, "%d", row->cpu);
	else
		grid_add(&grid, "%s", row->area);
	grid_add(&grid, "%s", row->thread);
	add_value(printer, row);
	grid_add(&grid, "%*s%s%s",
	    2 * (MIN(MAX(row->level, 1), INDENTED_LEVELS) - 1), "", row->event,
	    row_suffix(row));
	add_derived(printer, row);
	add_accuracy(row);
	add_note(row);
	grid_add(&grid, "%s", row->cgroup);
}

static void
print_notes(const struct printer *printer, const char *after)
{
	bool narrowed = false;

	for (size_t i = 0; i < printer->rows.count; i++)
		narrowed |= printer->rows.items[i].narrowed;
	narrowed = narrowed && !narrowing_explained;
	if (!narrowed && !footnotes_pending())
		return;
	footnotes_print(printer->out);
	if (narrowed)
		fputs(" :u  narrowed to user mode, as you may not see the "
		      "kernel\n",
		    printer->out);
	narrowing_explained |= narrowed;
	fputs(after, printer->out);
}

static void
add_time(const struct stats *stats, const char *mark, const char *name)
{
	if (stats->count == 0)
		return;
	grid_skip(&grid, 3);
	grid_add(&grid, "%s%s", mark, NUMBER(stats->mean, 6));
	grid_add(&grid, "s");
	grid_add(&grid, "%s", name);
	grid_skip(&grid, 2);
	add_spread(stats);
	grid_skip(&grid, 4);
}

static void
print_lap(const struct printer *printer)
{
	bool heading = printer->fresh || printer->options->interval_clear ||
	    lines_since_heading >= LAP_LINES_PER_HEADING;

	if (heading)
		lines_since_heading = 0;
	lines_since_heading += printer->rows.count;
	grid_print(&grid, printer->out, heading);
	print_notes(printer, "");
}

static void
print_summary(const struct printer *printer)
{
	FILE *out = printer->out;

	fputc('\n', out);
	if (printer->elapsed.count > 1)
		grid_paragraph(out, 1,
		    " Counts for %s, the mean of %ld runs:", printer->title,
		    printer->elapsed.count);
	else
		grid_paragraph(out, 1, " Counts for %s:", printer->title);
	fputc('\n', out);
	grid_skip(&grid, nitems(columns));
	add_time(&printer->elapsed, printer->cut_short ? ">= " : "", "elapsed");
	add_time(&printer->user, "", "user");
	add_time(&printer->system, "", "system");
	grid_print(&grid, out, true);
	fputc('\n', out);
	print_notes(printer, "\n");
}

static void
print(const struct printer *printer)
{
	if (printer->totals)
		grid = (struct grid)GRID(columns);
	for (size_t i = 0; i < printer->rows.count; i++) {
		const struct row *row = &printer->rows.items[i];

		if ((printer->view & VIEW_LAP) == 0 && i > 0 && row->metric &&
		    !row[-1].metric)
			grid_skip(&grid, nitems(columns));
		add_row(printer, row);
	}
	if ((printer->view & VIEW_LAP) != 0)
		print_lap(printer);
	else
		print_summary(printer);
}

const struct format format_table = { .averages = true, .print = print };
