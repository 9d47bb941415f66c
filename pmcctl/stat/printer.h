/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_STAT_PRINTER_H
#define PMCCTL_STAT_PRINTER_H

#include <stdio.h>

#include "pmcctl/base/options.h"
#include "pmcctl/regions/region_tree.h"
#include "pmcctl/stat/rows.h"

struct printer;

struct format {
	/* Prints the mean of all runs at the end, not each as it comes. */
	bool averages;
	void (*print)(const struct printer *);
};

extern const struct format format_csv, format_metric_only, format_perf,
    format_perf_json, format_perf_table, format_table;

/* The times that a command took, in seconds. */
struct times {
	double elapsed, user, system;
};

struct printer {
	const struct options *options;
	const struct format *format;
	FILE *out;
	const char *out_name; /* for messages */
	char *title;	      /* what was counted */
	unsigned view;
	int run;	    /* from 1 */
	bool fresh;	    /* nothing has been printed */
	bool replaces;	    /* a file, which is emptied for the first report */
	bool appending;	    /* to a file that is not empty */
	bool failed;	    /* a write has failed */
	bool cut_short;	    /* the last run was not measured to its end */
	bool totals;	    /* those of --summary are being printed */
	uint64_t origin_ns; /* when laps began, or 0 */
	uint64_t lap_start; /* in elapsed nanoseconds */
	double time; /* seconds from the start of counting to the reading */

	/* What there is to print. */
	struct pmcd_reading *reading; /* the latest */
	struct rows rows;
	struct stats elapsed, user, system; /* the last two may be empty */

	/* The table ends with all runs' regions, if there were any. */
	struct regions regions;
	struct pmcd_reading *region_events;
	size_t cgroups_noted; /* one more than the failures last told of */
};

/* Dies if the options conflict.  The stream is used without -o or --log-fd. */
void printer_init(struct printer *, const struct options *, FILE *);

/* Opens the output, and takes ownership of the title. */
void printer_open(struct printer *, char *title);

/* Takes ownership of a run's reading or a lap's.  The times may be NULL. */
int printer_add(struct printer *, struct pmcd_reading *, const struct times *);

/* The same for a run's totals, after its laps. */
int printer_add_totals(
    struct printer *, struct pmcd_reading *, const struct times *);
void printer_next_run(struct printer *);

/* Prints what is left.  Returns -1 if any write has failed. */
int printer_close(struct printer *);

/*
 * Takes a run's region table and its last reading, whose first events are the
 * regions' too.  Returns the reading to print, which for a format other than
 * the table has the regions in it.
 */
struct pmcd_reading *regions_add(
    struct printer *, int region_shm, struct pmcd_reading *);

/* Prints the regions' means over all runs, as a table. */
void regions_print(FILE *, const struct regions *, const struct pmcd_reading *);

#endif
