/* SPDX-License-Identifier: BSD-2-Clause */

/* The one way to create a session, and the one way to destroy it. */

#ifndef PMCD_SESSION_CREATE_H
#define PMCD_SESSION_CREATE_H

#include "session/registry.h"
#include "session/spec.h"

/*
 * Checks the owner's quotas, attaches to the target and registers the session.
 * On success it has taken the metrics out of the spec.
 */
struct client_session *session_create(struct session_spec *, struct fault *);

/* Subscribers get a last reading, and a saved session's file is removed. */
void session_destroy(struct client_session *);

/* Ends the subscriptions and the unnamed sessions of a closing connection. */
void session_disconnect(struct conn *);

/* For a shutdown.  Saved sessions keep their files. */
void session_destroy_all(void);

#endif
