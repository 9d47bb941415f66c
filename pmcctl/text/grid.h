/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_TEXT_GRID_H
#define PMCCTL_TEXT_GRID_H

#include "pmcctl/base/util.h"

#define GRID_COLUMNS_MAX 17
#define NUMBER_SIZE 64

struct column {
	const char *heading;
	int gap;   /* spaces before it */
	int width; /* the least */
	bool right;
	bool wraps; /* on a terminal; for the last column */
	int widest; /* unless 0, a wider cell pushes its row along */
};

/* A column that is empty and has no least width is left out. */
struct grid {
	const struct column *columns;
	size_t ncolumns;
	char **cells;
	size_t ncells;
	int widths[GRID_COLUMNS_MAX]; /* never shrink from print to print */
};

/* clang-format off */
#define GRID(table) { .columns = (table), .ncolumns = nitems(table) }
/* clang-format on */

/* Adds the next cell; rows fill from left to right. */
void grid_add(struct grid *, const char *, ...) PRINTF_LIKE(2);
void grid_skip(struct grid *, int cells);

/* Prints the rows, if there are any, and removes them. */
void grid_print(struct grid *, FILE *, bool headings);

/* Widens the columns for the rows, and removes those without printing them. */
void grid_measure(struct grid *);

/* Prints a line.  On a terminal it wraps, with that hanging indent. */
void grid_paragraph(FILE *, int indent, const char *, ...) PRINTF_LIKE(3);

/* Formats as "1,234,567.89", in any locale. */
char *format_number(char[NUMBER_SIZE], long double, int decimals);

/* The same, into a buffer that lasts until the end of the enclosing block. */
#define NUMBER(value, decimals) \
	format_number((char[NUMBER_SIZE]){ "" }, value, decimals)

#endif
