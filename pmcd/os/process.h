/* SPDX-License-Identifier: BSD-2-Clause */

/* Finding the processes that a client names, and whose they are. */

#ifndef PMCD_OS_PROCESS_H
#define PMCD_OS_PROCESS_H

#include "base/fault.h"
#include "core/target.h"
#include "os/peer.h"

/*
 * A process or thread.  While it is pinned, it cannot be confused with a later
 * one that has the same id.
 */
struct process {
	pid_t asked; /* in the client's namespace */
	pid_t id;    /* in the daemon's */
	bool whole;  /* all of the process's threads, or only this one */
	int pin;
};

/* Finds and pins each process whose asked and whole are set; all or none. */
int process_pin(
    struct process *, size_t count, const struct peer *, struct fault *);
void process_unpin(struct process *, size_t count);

/* Returns a task's start time, which tells reused ids apart; 0 if unknown. */
uint64_t process_birth(pid_t);

/* Marks a moment ago, to tell later which processes were born after it. */
struct birth_mark process_birth_mark(uint64_t ago_ns);

/* Task ids and start times are comparable while the boot id is the same. */
#define BOOT_ID_SIZE 64
void process_boot_id(char[BOOT_ID_SIZE]);

#endif
