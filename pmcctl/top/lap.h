/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A session that top opens for itself, and reads a lap at a time.  What fails
 * here leaves its cause in connection_failure().
 */

#ifndef PMCCTL_TOP_LAP_H
#define PMCCTL_TOP_LAP_H

#include <jansson.h>

#include "pmcctl/base/options.h"

/* Starts zeroed. */
struct lap_session {
	json_t *id; /* NULL while it is closed */
	double elapsed_ns;
	int64_t began_ns; /* when this lap did, by pmcctl's own clock */
	double seconds;	  /* the length of the last lap */
};

/*
 * Takes the reference to the parameters, which give the target.  The session
 * counts the events and metrics of the options or, if there are none, these
 * events and instructions per cycle.
 */
int lap_open(struct lap_session *, const struct options *, json_t *params,
    const char *default_events);

/* Ends a lap, and returns the reading or NULL. */
json_t *lap_read(struct lap_session *, const struct options *);

void lap_close(struct lap_session *, const struct options *);

/* Lets go of a session that the daemon no longer has. */
void lap_forget(struct lap_session *);

#endif
