/* SPDX-License-Identifier: BSD-2-Clause */

/* The parts of pmcctl compare: loading two files, comparing, and printing. */

#ifndef PMCCTL_COMPARE_CHANGE_H
#define PMCCTL_COMPARE_CHANGE_H

#include <jansson.h>

#include "pmcctl/regions/region_tree.h"
#include "pmcctl/stat/rows.h"

/* The exit statuses of --fail-above. */
#define EXIT_ROSE 1
#define EXIT_TROUBLE 2

#define ELAPSED_ROW "elapsed"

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
	double allowance; /* for drift, in times only; the margin includes it */
	bool judged;	  /* by --fail-above */
};

/* The drift is the allowance for times, in percent of the old mean. */
void change_compute(struct change *, const struct row *old,
    const struct row *new, double drift);

/*
 * Whether it is one of the two default events that depend more on what else the
 * machine runs than on the command.  They are judged only on request.
 */
bool is_scheduler_event(const char *name);

/* Whether a row, which may be NULL, was fully counted in all its runs. */
bool row_fully_counted(const struct row *);
bool change_has_interval(const struct change *);

/* Returns an amount in percent of the old mean; infinite if only that is 0. */
double change_percent(const struct change *, double amount);

/* Whether it is judged, and rose by over that percentage and the noise. */
bool change_exceeds(const struct change *, double percent);

/* Adds a row for a saved run's elapsed time, and rows for its regions. */
void run_add_time_rows(json_t *run);

/* Whether a row is an event's, and not a metric's or one that was added so. */
bool row_is_event(const struct row *);

struct runs {
	const char *path; /* "-" is standard input */
	struct rows rows;
	long count;
	bool unchecked; /* some run does not say how it ended */
};

/*
 * Reads each run in the file.  They may be spread over lines or gathered in
 * arrays, as jq leaves them.  Dies, naming the line, at anything else, and at a
 * run that failed unless those are to be kept.
 */
void runs_load(struct runs *, bool keep_failed);

struct comparison {
	struct runs old, new;
	double drift;
	double limit; /* --fail-above, or infinity */
	struct change *changes;
	size_t count;
};

void comparison_print_table(const struct comparison *);
void comparison_print_json(const struct comparison *);

#endif
