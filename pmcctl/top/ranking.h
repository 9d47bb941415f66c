/* SPDX-License-Identifier: BSD-2-Clause */

/* A table of one lap's rates and metrics, which any column can order. */

#ifndef PMCCTL_TOP_RANKING_H
#define PMCCTL_TOP_RANKING_H

#include <jansson.h>

#include "pmcctl/text/grid.h"

#define RANKING_LABELS 3 /* a row's number, name and user */
#define RANKING_FIGURES_MAX (GRID_COLUMNS_MAX - RANKING_LABELS)

/* The columns of figures stand in this order. */
enum figure_kind {
	FIGURE_CPU_TIME, /* as a percentage of one CPU */
	FIGURE_METRIC,
	FIGURE_RATE
};

struct ranked_row {
	long number;	    /* a pid or a CPU; -1 for none */
	char *name, *user;  /* not cleaned; NULL for none */
	bool total;	    /* it stays at the top */
	bool rest;	    /* what a cgroup pattern's other rows leave */
	bool has_idle_time; /* in its clock, which is then no %CPU */
	double figures[RANKING_FIGURES_MAX]; /* NAN for none */
	bool exact[RANKING_FIGURES_MAX];
};

/* Starts zeroed, but for what is set before rows are added. */
struct ranking {
	const char *number_heading, *name_heading, *user_heading; /* or NULL */
	const char *rate_suffix; /* for the headings of rates, or NULL */
	bool cpu_time;		 /* show the clocks as %CPU, not as rates */
	bool hide_operands;	 /* leave out cycles and instructions */

	struct figure_column {
		char *heading;
		enum figure_kind kind;
	} columns[RANKING_FIGURES_MAX];
	size_t ncolumns;
	struct ranked_row *rows;
	size_t nrows;
	const char *sorted_by; /* a heading; NULL keeps the rows as added */
	bool reversed;
	char *note; /* on what is missing, for free(3); or NULL */
};

/* The strings are copied.  The row moves when the next one is added. */
struct ranked_row *ranking_add_row(
    struct ranking *, long number, const char *name, const char *user);

/*
 * Takes the lap of a reading's row, or of one CPU's part of that row, and adds
 * its column if that is new.  Unsupported events get no column.
 */
void ranking_set(struct ranking *, struct ranked_row *, const json_t *row,
    const json_t *part, double lap_seconds);

/* Removes the rows and the note.  The columns and the order stay. */
void ranking_clear(struct ranking *);

/* Sorts by the named column, or with NULL by the first figure.  Or it dies. */
void ranking_sort_by(struct ranking *, const char *heading);

/* Sorts by the column that is so many to the right, if there is one. */
void ranking_move_sort(struct ranking *, int columns);

/*
 * Prints at most "limit" rows besides a total, or all for 0.  Unless the width
 * is 0, names are shortened to fit it.
 */
void ranking_print(struct ranking *, FILE *, size_t limit, int width);

#endif
