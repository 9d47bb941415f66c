/* SPDX-License-Identifier: BSD-2-Clause */

/* What the system says now of tasks that are older than a sampling session. */

#ifndef PMCD_OS_PROCESS_SCAN_H
#define PMCD_OS_PROCESS_SCAN_H

#include "core/record.h"
#include "os/peer.h"

/* Lists the first thread of every process.  Returns -1 if that failed. */
int process_scan_processes(struct task **, size_t *count);

/*
 * A task's numbers for a peer.  Returns -1 if it has gone or the peer's
 * namespace does not hold it.
 */
int process_scan_numbers(struct task, const struct peer *, struct task *);

/* Whether a task is alive and the peer's own. */
bool process_scan_owns(const struct peer *, struct task);

/*
 * Visits a thread's name, and perhaps its executable mappings, as records whose
 * kind and contents are set.  Given an owner, the task must be that peer's own.
 *
 * A list of mappings can take seconds to read.  What one has beyond a usual
 * number of bytes is taken from *spare, and it is cut short if that reaches 0.
 */
void process_scan_describe(struct task, bool mappings, const struct peer *owner,
    size_t *spare, void (*visit)(struct record *, void *), void *);

#endif
