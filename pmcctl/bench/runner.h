/* SPDX-License-Identifier: BSD-2-Clause */

/* Runs one of bench's commands once, and measures it. */

#ifndef PMCCTL_BENCH_RUNNER_H
#define PMCCTL_BENCH_RUNNER_H

#include "pmcctl/bench/launcher.h"
#include "pmcctl/regions/region_tree.h"

struct bench_command {
	const char *text;
	const char *name; /* its text, unless -n gave another */
	char **arguments;
	const char *prepare_text; /* or NULL */
	char **prepare_arguments;
	long failures; /* that were ignored */
};

struct runner {
	const struct options *options;
	struct pmcd *pmcd; /* NULL if nothing is counted */
	bool has_counted, has_warned;
	char *region_events;
	struct capture capture;
	struct launcher launcher;
	struct command_end end; /* of the latest run or preparation */
};

/* What a run leaves beside runner.end. */
struct run_counts {
	struct pmcd_reading *reading; /* NULL if nothing is counted */
	struct regions regions;
};

/* Call it after signals_catch(), and once the commands have been made. */
void runner_open(struct runner *, const struct options *);
void runner_close(struct runner *);

/*
 * Runs the command's preparation, and then the command.  Returns -1 if either
 * failed, which it reports, or if a signal has asked us to stop.
 */
int runner_run(struct runner *, struct bench_command *, struct run_counts *);
void run_counts_clear(struct run_counts *);

#endif
