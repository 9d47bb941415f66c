/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * These go round attaching a live session's counters to its tasks anew.  They
 * do nothing for other targets.
 */

#ifndef PMCD_SESSION_MIGRATE_H
#define PMCD_SESSION_MIGRATE_H

#include "session/registry.h"

/* Makes the target's list the tasks that there are now. */
int move_update_tasks(struct client_session *, struct fault *);

/*
 * Owns up to tasks that came in between, and unplugs the counters if one of the
 * listed has turned out to be a stranger's.  The totals then stay as they were.
 */
void move_recheck_tasks(struct client_session *);

#endif
