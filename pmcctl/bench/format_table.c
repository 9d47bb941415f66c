/* SPDX-License-Identifier: BSD-2-Clause */

/* Prints bench's results for a terminal, with a table for each command. */

#include "pmcctl/bench/report.h"

static const struct column columns[] = {
	{ .gap = 3, .widest = 40 },
	{ .heading = "median", .gap = 2, .right = true },
	{ .heading = "least", .gap = 2, .right = true },
	{ .heading = "spread", .gap = 2, .right = true },
	{ .heading = "outliers", .gap = 1, .right = true },
	{ .heading = "change", .gap = 2, .right = true },
	{ .heading = "95% interval", .gap = 2, .right = true },
	{ .gap = 1 },
};

static void
add_rows(struct grid *grid, const struct results *results, size_t command)
{
	const struct quantity *quantity;
	char cells[CELLS][CELL_SIZE];

	/* The first command has no changes, and so no columns for them. */
	grid->ncolumns = 1 + (command > 0 ? CELLS : CELL_CHANGE);
	for (size_t i = 0; (quantity = results_quantity(results, i)) != NULL;
	     i++) {
		if (!report_row(cells, results, quantity, command))
			continue;
		grid_add(grid, "%s%s", quantity->name, quantity->suffix);
		for (size_t cell = 0; cell < grid->ncolumns - 1; cell++)
			grid_add(grid, "%s", cells[cell]);
	}
}

static void
print_note(FILE *out, const char *names, const char *text)
{
	grid_paragraph(out, 3, " %s%s%s", names != NULL ? names : "",
	    names != NULL ? " " : "", text);
}

void
bench_print_table(FILE *out, const struct bench_report *report)
{
	const struct results *results = &report->results;
	struct grid grid = GRID(columns);

	for (size_t c = 0; c < results->ncommands; c++) {
		add_rows(&grid, results, c);
		grid_measure(&grid);
	}
	for (size_t c = 0; c < results->ncommands; c++) {
		grid_paragraph(out, 3, " Command %zu: %s", c + 1,
		    report->commands[c].name);
		add_rows(&grid, results, c);
		grid_print(&grid, out, true);
		fputc('\n', out);
	}
	report_notes(out, report, print_note);
}
