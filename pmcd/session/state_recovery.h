/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * While a daemon runs, an empty file in state-dir, the marker, says that the
 * other files may be behind what was reported, and names the journal that has
 * the rest.  The next daemon replays that journal.  If it is gone, as when a
 * container was killed, the sessions go on in a new epoch.
 */

#ifndef PMCD_SESSION_STATE_RECOVERY_H
#define PMCD_SESSION_STATE_RECOVERY_H

#include "base/fault.h"

/*
 * Locks state-dir, completes what a killed daemon left undone there, and makes
 * a new journal and marker.  It waits for the disk.
 */
int state_open(const char *path, struct fault *);

/* Makes the marker if that failed before.  No file is written without it. */
int state_mark(void);

/* Undoes state_open().  Unless state-dir is complete, the journal stays. */
void state_finish(bool complete);

#endif
