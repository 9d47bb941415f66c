/* SPDX-License-Identifier: BSD-2-Clause */

/* The default format, for people. */

#include <string.h>

#include "pmcctl/output/derived.h"
#include "pmcctl/output/grid.h"
#include "pmcctl/output/notes.h"
#include "pmcctl/output/report.h"

#define LAP_LINES_PER_HEADING 40

static const struct column columns[] = {
	{ .heading = "time", .gap = 1, .right = true },
	{ .heading = "CPU", .gap = 1, .right = true },
	{ .heading = "count", .gap = 1, .right = true, .width = 13 },
	{ .gap = 1 }, /* unit */
	{ .heading = "event", .gap = 2 },
	{ .gap = 2, .right = true }, /* derived */
	{ .gap = 1 },		     /* its label */
	{ .heading = "spread", .gap = 1, .right = true },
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
add_value(const struct row *row)
{
	char number[NUMBER_SIZE];

	if (row_has_value(row)) {
		const char *mark = row->metric ? "~ " : ">= ";

		grid_add(&grid, "%s%s", row->state >= PMCD_PARTIAL ? mark : "",
		    format_number(number, row_value(row), row_decimals(row)));
		grid_add(&grid, "%s", row->unit);
	} else {
		grid_add(&grid, "%s",
		    row->state == PMCD_UNSUPPORTED ? "not supported" :
						     "not counted");
		grid_skip(&grid, 1);
	}
}

/* Metrics that were asked for take the place of these unasked figures. */
static void
add_derived(const struct report *report, const struct row *row)
{
	double elapsed = (double)report->elapsed.mean;
	struct derived derived;

	if (!report->rows.items[report->rows.count - 1].metric &&
	    (derived_ratio(&report->rows, row, elapsed, &derived) ||
		derived_rate(row, elapsed, &derived))) {
		grid_add(&grid, "%.*f%s", derived.decimals, derived.value,
		    derived.percent ? "%" : "");
		grid_add(&grid, "%s", derived.label);
	} else
		grid_skip(&grid, 2);
}

static void
add_percent(double share)
{
	grid_add(&grid, "±%.*f%%", share < 0.0995 ? 2 : 0, 100 * share);
}

static void
add_spread(const struct tally *tally)
{
	if (tally->count > 1)
		add_percent(tally_spread(tally));
	else
		grid_skip(&grid, 1);
}

static void
add_accuracy(const struct row *row)
{
	char number[NUMBER_SIZE];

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
		    format_number(number, row->margin.mean * row->scale,
			row->metric ? 2 : 0));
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
		    notes_add("counted in %ld of %ld runs: %s",
			row->value.count, row->runs, reason));
	else if (row->state >= PMCD_PARTIAL)
		grid_add(&grid, "[%zu]",
		    notes_add(
			"%s%s", row_has_value(row) ? "partial: " : "", reason));
	else
		grid_skip(&grid, 1);
}

static void
add_row(const struct report *report, const struct row *row)
{
	if ((report->view & VIEW_LAP) != 0)
		grid_add(&grid, "%7.3f", report_time(report));
	else
		grid_skip(&grid, 1);
	if (row->cpu >= 0)
		grid_add(&grid, "%d", row->cpu);
	else
		grid_skip(&grid, 1);
	add_value(row);
	grid_add(&grid, "%s%s", row->event, row_suffix(row));
	add_derived(report, row);
	add_accuracy(row);
	add_note(row);
	grid_add(&grid, "%s", row->cgroup);
}

static void
print_notes(const struct report *report, const char *after)
{
	bool narrowed = false;

	for (size_t i = 0; i < report->rows.count; i++)
		narrowed |= report->rows.items[i].narrowed;
	narrowed = narrowed && !narrowing_explained;
	if (!narrowed && !notes_pending())
		return;
	notes_print(report->out);
	if (narrowed)
		fputs(" :u  narrowed to user mode, as you may not see the "
		      "kernel\n",
		    report->out);
	narrowing_explained |= narrowed;
	fputs(after, report->out);
}

static void
add_time(const struct tally *tally, const char *name)
{
	char number[NUMBER_SIZE];

	if (tally->count == 0)
		return;
	grid_skip(&grid, 2);
	grid_add(&grid, "%s", format_number(number, tally->mean, 6));
	grid_add(&grid, "s");
	grid_add(&grid, "%s", name);
	grid_skip(&grid, 2);
	add_spread(tally);
	grid_skip(&grid, 4);
}

static void
print_lap(const struct report *report)
{
	bool heading =
	    report->fresh || lines_since_heading >= LAP_LINES_PER_HEADING;

	if (heading)
		lines_since_heading = 0;
	lines_since_heading += report->rows.count;
	grid_print(&grid, report->out, heading);
	print_notes(report, "");
}

static void
print_summary(const struct report *report)
{
	FILE *out = report->out;

	fputc('\n', out);
	if (report->elapsed.count > 1)
		grid_paragraph(out, 1,
		    " Counts for %s, the mean of %ld runs:", report->title,
		    report->elapsed.count);
	else
		grid_paragraph(out, 1, " Counts for %s:", report->title);
	fputc('\n', out);
	grid_skip(&grid, nitems(columns));
	add_time(&report->elapsed, "elapsed");
	add_time(&report->user, "user");
	add_time(&report->system, "system");
	grid_print(&grid, out, true);
	fputc('\n', out);
	print_notes(report, "\n");
}

static void
print(const struct report *report)
{
	for (size_t i = 0; i < report->rows.count; i++) {
		const struct row *row = &report->rows.items[i];

		if ((report->view & VIEW_LAP) == 0 && i > 0 && row->metric &&
		    !row[-1].metric)
			grid_skip(&grid, nitems(columns));
		add_row(report, row);
	}
	if ((report->view & VIEW_LAP) != 0)
		print_lap(report);
	else
		print_summary(report);
}

const struct format format_table = { .averages = true, .print = print };
