/* SPDX-License-Identifier: BSD-2-Clause */

/* The parts of pmcctl compare: loading two files, comparing, and printing. */

#ifndef PMCCTL_COMPARE_CHANGE_H
#define PMCCTL_COMPARE_CHANGE_H

#include "pmcctl/stat/rows.h"

enum change_result {
	CHANGE_UNKNOWN,	 /* the two cannot be compared */
	CHANGE_UNTESTED, /* a single run says nothing about the noise */
	CHANGE_SAME,	 /* the interval holds zero */
	CHANGE_MORE,
	CHANGE_FEWER
};

struct change {
	const struct row *old, *new; /* either may be NULL */
	const struct row *row;	     /* whichever of the two is not NULL */
	enum change_result result;
	char reason[640]; /* for CHANGE_UNKNOWN */
	/* In the event's unit.  The margin is that of a 95% interval. */
	double difference, margin;
};

void change_compute(
    struct change *, const struct row *old, const struct row *new);

/* Whether a row, which may be NULL, was fully counted in all its runs. */
bool row_fully_counted(const struct row *);
bool change_has_interval(const struct change *);

/* Returns an amount in percent of the old mean; infinite if only that is 0. */
double change_percent(const struct change *, double amount);

/* Whether it rose by more than that percentage, and beyond the noise. */
bool change_exceeds(const struct change *, double percent);

/*
 * Adds each reading in a file ("-" is standard input) to the rows, and returns
 * how many there were.  They may be spread over lines or gathered in arrays, as
 * jq leaves them.  Dies, naming the line, at anything else.
 */
long runs_load(struct rows *, const char *path);

struct comparison {
	const char *old_path, *new_path;
	long old_runs, new_runs;
	double limit; /* --fail-above, or infinity */
	struct change *changes;
	size_t count;
};

void comparison_print_table(const struct comparison *);
void comparison_print_json(const struct comparison *);

#endif
