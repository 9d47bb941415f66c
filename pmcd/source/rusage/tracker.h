/* SPDX-License-Identifier: BSD-2-Clause */

/* What FreeBSD's watch offers beyond every other. */

#ifndef PMCD_SOURCE_RUSAGE_TRACKER_H
#define PMCD_SOURCE_RUSAGE_TRACKER_H

#include "source/rusage/usage.h"
#include "os/peer.h"
#include "source/tracker.h"

/* Reads every task.  Usage counts from the watch's opening. */
const struct account *watch_account(struct tracker *);

/* The ordinary user who owned every task at the opening, or NULL. */
const struct peer *watch_owner(const struct tracker *);

/* Whether a process is alive, followed, and has not escaped. */
bool watch_holds(struct tracker *, pid_t);

#endif
