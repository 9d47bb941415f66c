/* SPDX-License-Identifier: BSD-2-Clause */

/* Describes the tasks that already existed when a sampling session began. */

#ifndef PMCD_OS_PROCESS_SCAN_H
#define PMCD_OS_PROCESS_SCAN_H

#include "core/record.h"
#include "os/peer.h"

/* Lists the first thread of every process.  Returns -1 if that failed. */
int process_scan_processes(struct task **, size_t *count);

/*
 * Whether a record with pid 0 is surely the idle task's.  Linux also gives that
 * pid to every task outside the daemon's pid namespace.
 */
bool process_scan_zero_is_idle(void);

/*
 * Translates a task's ids into a peer's pid namespace.  Returns -1 if the task
 * has gone, or is not in that namespace.
 */
int process_scan_numbers(struct task, const struct peer *, struct task *);

/* Whether a task is alive and the peer's own. */
bool process_scan_owns(const struct peer *, struct task);

/*
 * Whether the process of a task that was the peer's own is alive and no longer
 * is, as when it has made itself undumpable.  The task itself may have ended.
 * This is cheap while the answer is no.
 */
bool process_scan_disowned(const struct peer *, struct task);

/*
 * Visits a thread's name, and if asked its executable mappings, as records
 * whose kind and contents are set.  Given an owner, the task must be that
 * peer's own.
 *
 * A list of mappings can take seconds to read.  Its bytes beyond a usual length
 * are subtracted from *spare, and it is cut short if that reaches 0.
 */
void process_scan_describe(struct task, bool mappings, const struct peer *owner,
    size_t *spare, void (*visit)(struct record *, void *), void *);

#endif
