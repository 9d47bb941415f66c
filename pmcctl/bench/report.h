/* SPDX-License-Identifier: BSD-2-Clause */

/* The output formats of pmcctl bench, and the wording that they share. */

#ifndef PMCCTL_BENCH_REPORT_H
#define PMCCTL_BENCH_REPORT_H

#include "pmcctl/bench/judge.h"
#include "pmcctl/bench/runner.h"
#include "pmcctl/text/grid.h"

struct bench_report {
	struct results results;
	struct rules rules;
	struct bench_command *commands;
	const char *shell; /* NULL if the commands were run directly */
	enum stop stop;
};

typedef void bench_format(FILE *, const struct bench_report *);

bench_format bench_print_csv, bench_print_json, bench_print_markdown,
    bench_print_table;

/* The cells that follow a quantity's name in a table.  Any may be empty. */
enum cell {
	CELL_MEDIAN,
	CELL_LEAST,
	CELL_SPREAD,
	CELL_OUTLIERS,
	CELL_CHANGE,
	CELL_INTERVAL,
	CELL_VERDICT,
	CELLS
};

#define CELL_SIZE (2 * NUMBER_SIZE + 16)

/*
 * Fills in a row, and returns false if the command lacks that quantity.  Only
 * units can bring text from outside into the cells.
 */
bool report_row(char cells[CELLS][CELL_SIZE], const struct results *,
    const struct quantity *, size_t command);

/* Formats a value in a unit that suits its size, as in "12.3 ms". */
void report_value(char[CELL_SIZE], const struct quantity *, double);

/* Says why a series is not complete. */
const char *report_reason(const struct series *);

/* A note is a sentence.  Unless it is NULL, the names come before the text. */
typedef void note_printer(FILE *, const char *names, const char *text);

/* Each command's time beside the first's, and how the rounds went. */
void report_notes(FILE *, const struct bench_report *, note_printer *);

/* What --fail-above found, if it was given. */
void report_gate(FILE *, const struct bench_report *, note_printer *);

#endif
