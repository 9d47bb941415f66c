/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_EXPLAIN_OBSERVE_H
#define PMCCTL_EXPLAIN_OBSERVE_H

#include "pmcctl/client/child.h"
#include "pmcctl/explain/explanation.h"

/* It starts zeroed. */
struct observation {
	struct child child; /* which may still be running */
	bool time_up;	    /* --timeout ended the run */
	bool not_run;	    /* the command could not be executed */
};

/*
 * Measures the target once, and fills in the explanation's tree and notes.
 * Returns -1 if there is nothing to show.
 */
int observe(struct observation *, struct explanation *, struct pmcd *,
    const struct options *);

#endif
