/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Keeps a session up with its target: tasks that execute a program, come and
 * go, and CPUs that come online.
 */

#ifndef SESSION_UPDATE_H
#define SESSION_UPDATE_H

#include "session/registry.h"

int update_init(struct event_base *);
void update_fini(void);

/*
 * Catches up with the target, and returns cs->session.  This comes before every
 * use of its counts.  It can add a CPU, and releases a target that has ended.
 */
struct session *session_update(struct client_session *);

/* Why there is nothing to count at present, or NULL. */
const char *update_absence(const struct client_session *);

/*
 * Begins to save a session, as persist_begin() does, and saves its description
 * again whenever its target changes.
 */
void update_begin_saving(struct client_session *, char *description);

/* Stops following a session, and ends its saving as persist_end() does. */
void update_end(struct client_session *, bool shutdown);

#endif
