/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_STAT_RUN_H
#define PMCCTL_STAT_RUN_H

#include "pmcctl/base/options.h"
#include "pmcctl/client/child.h"
#include "pmcctl/client/on_off.h"
#include "pmcctl/stat/printer.h"

enum ending {
	ENDING_FINISHED,    /* the command or the target ended */
	ENDING_TIME_UP,	    /* by --timeout, --interval-count or --control */
	ENDING_INTERRUPTED, /* by a signal */
	ENDING_NOT_RUN,	    /* the command could not be executed */
	ENDING_CUT_SHORT,   /* the daemon or the session was lost */
	ENDING_FAILED	    /* there was no session, or the output was lost */
};

struct run {
	enum ending ending;
	struct pmcd_reading *reading; /* the last, or NULL if there is none */
	bool time_up;		      /* even if the last reading then failed */
	int region_shm;		      /* its regions, or -1 */
	int64_t closing;    /* the request that closes its session, or -1 */
	struct child child; /* which may still be running */
};

/*
 * Passes each interval but the last to the printer.  If the session cannot be
 * opened, the command is not run.
 */
void measure(struct run *, struct pmcd *, const struct options *,
    struct printer *, struct on_off *);

/* Adds the member "ending" to the reading of a run that had a command. */
void measure_record_ending(struct run *);

/*
 * The daemon closes the session while the report is written.  This waits until
 * it has, so that whatever runs next finds the counters free.
 */
void measure_finish(const struct run *, struct pmcd *);

#endif
