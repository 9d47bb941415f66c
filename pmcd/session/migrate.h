/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Moves live sessions to the other source, and attaches them to their tasks
 * again.
 */

#ifndef PMCD_SESSION_MIGRATE_H
#define PMCD_SESSION_MIGRATE_H

#include "session/registry.h"

/* Sets the backend.  If that fails, the sessions stay where they were. */
int migrate_set_backend(enum backend, struct fault *);

/*
 * These two go round any change that opens a session's counters on its tasks
 * again, and do nothing for other targets.  The first brings the target's list
 * of tasks up to date.  The second marks a gap if a task appeared in between,
 * and detaches the counters for good if a listed task has turned out to be
 * another user's.  The totals then stay as they were.
 */
int migrate_list_tasks(struct client_session *, struct fault *);
void migrate_recheck_tasks(struct client_session *);

#endif
