/* SPDX-License-Identifier: BSD-2-Clause */

/* What FreeBSD's tracker offers in addition to source/tracker.h. */

#ifndef PMCD_SOURCE_RUSAGE_TRACKER_H
#define PMCD_SOURCE_RUSAGE_TRACKER_H

#include "os/peer.h"
#include "source/rusage/usage.h"
#include "source/tracker.h"

/* Reads every task, and returns the usage since the tracker was opened. */
const struct account *tracker_account(struct tracker *);

/* Returns the ordinary user who owned every initial task, or NULL. */
const struct peer *tracker_owner(const struct tracker *);

/* Whether a process is alive, tracked and still counted. */
bool tracker_follows(struct tracker *, pid_t);

#endif
