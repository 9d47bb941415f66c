/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Finds the target that a spec describes, and opens a session's counters on it.
 * Attaching to tasks can be long, so it is done in steps.
 */

#ifndef PMCD_SESSION_ATTACH_H
#define PMCD_SESSION_ATTACH_H

#include "session/registry.h"
#include "session/spec.h"

/* The tasks of a saved session, which replace those in its spec. */
struct saved_tasks {
	struct tasks alive, dead;
	struct birth_mark since;
	uint64_t known_at;
};

/*
 * Checks that the spec's peer may count the target, and begins to attach.  The
 * spec and the saved tasks, which may be NULL, must last until that is done.
 */
int attach_begin(struct client_session *, const struct session_spec *,
    const struct saved_tasks *, struct fault *);

/* Fails if the owner may not have counters on all the present tasks. */
int attach_reserve(struct client_session *, struct fault *);

/*
 * Begins to open a session's suspended groups on its tasks again, the hardware
 * ones on the given source unless that is NULL.  With search, it also looks for
 * tasks that the tracker has missed.
 */
int attach_again(struct client_session *, const struct source *hardware,
    bool search, struct fault *);

/*
 * Returns 1 if there is more to do.  At 0, cs->session is counting and its
 * owner has been charged for descriptors.  At -1 the attach has been undone.
 */
int attach_step(struct client_session *, struct fault *);

/* Closes what unfinished attaches have opened, so that they begin again. */
void attach_restart_all(void);

/* Takes a session's final totals, and closes and refunds its counters. */
void attach_release(struct client_session *);

/* Closes cs->session, or abandons its opening, and releases its target. */
void attach_close(struct client_session *);

#endif
