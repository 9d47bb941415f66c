/* SPDX-License-Identifier: BSD-2-Clause */

/* The one way to create a session, and the one way to destroy it. */

#ifndef PMCD_SESSION_CREATE_H
#define PMCD_SESSION_CREATE_H

#include "session/attach.h"

/*
 * Checks the owner's quotas, and begins to attach to the target.  The spec, and
 * the saved tasks if there are any, must last until the last step.
 */
struct client_session *session_create_begin(
    struct session_spec *, const struct saved_tasks *, struct fault *);

/*
 * Returns 1 if there is more to do.  At -1 the session has been freed.  At 0 it
 * is registered, and has taken the metrics out of the spec.  Its readings then
 * reuse the counts that its baselines came from, until session_end_prefetch().
 */
int session_create_step(
    struct client_session *, struct session_spec *, struct fault *);

/* Frees a session whose creation has steps left. */
void session_create_abandon(struct client_session *);

/* Does all the steps at once. */
struct client_session *session_create(
    struct session_spec *, const struct saved_tasks *, struct fault *);

/* Stops a session for good, but keeps its totals.  The reason is static. */
void session_revoke(struct client_session *, const char *reason);

/* Subscribers get a last reading, and a saved session's file is removed. */
void session_destroy(struct client_session *);

/* Ends the subscriptions and the unnamed sessions of a closing connection. */
void session_disconnect(struct conn *);

/* For a shutdown.  Saved sessions keep their files. */
void session_destroy_all(void);

#endif
