/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_CLIENT_CHILD_H
#define PMCCTL_CLIENT_CHILD_H

#include <sys/types.h>
#include <sys/resource.h>

#include <stdbool.h>
#include <stdint.h>

struct child {
	pid_t pid; /* 0 unless there is one to wait for */
	const char *name;
	int gate;
	int status; /* as from wait(2) */
	struct rusage usage;
	int64_t started_ns, ended_ns;
};

/* If we exit before releasing it, the child exits without running anything. */
void child_fork(struct child *, char *const argv[]);

/* Lets it execute the command.  If that fails, it exits with 126 or 127. */
int child_release(struct child *);

/* Makes a child that has not been released exit with 125, if there is one. */
void child_abandon(struct child *);

/* Collects the child if it has ended.  True if none is left to wait for. */
bool child_reap(struct child *);

/* Waits for its end, passing signals on to it. */
void child_wait(struct child *);

/*
 * Returns pmcctl's exit status, given the command's status from wait(2).  If a
 * signal killed the command, pmcctl dies of the same signal.
 */
int child_exit_status(int status, bool not_measured);

#endif
