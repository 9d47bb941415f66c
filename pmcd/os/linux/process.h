/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Looks at Linux's threads one at a time, so that a large process can be
 * handled in steps.
 */

#ifndef PMCD_OS_LINUX_PROCESS_H
#define PMCD_OS_LINUX_PROCESS_H

#include "os/process.h"

enum thread_check {
	THREAD_FAILED = -1, /* with a fault, which is FAULT_DENIED if foreign */
	THREAD_ENDED,
	THREAD_RUNNING, /* or it may be in the middle of a system call */
	THREAD_ASLEEP	/* in a way that it cannot be within a fork */
};

/* Pins a thread by opening its folder.  Returns -1 with errno. */
int thread_open(struct task);

/*
 * Checks a pinned thread and, given an owner, that it is that peer's own.  The
 * process is the one that an error names.
 */
enum thread_check thread_check(
    int dir, const struct peer *owner, const struct process *, struct fault *);

/* Finds one live thread of a process, and checks it in the same way. */
int process_first_thread(const struct process *, const struct peer *owner,
    struct task *, struct fault *);

/* Opens the list of a process's threads, or with 0 of all processes. */
int task_list_open(pid_t);

/* Reads the next few ids.  Returns how many, 0 at the end, or -1 with errno. */
#define TASK_LIST_BATCH 64
ssize_t task_list_read(int fd, pid_t ids[TASK_LIST_BATCH]);

bool process_shares_cgroup(pid_t, pid_t);

struct ancestry {
	pid_t parent, group, session;
};

/*
 * Whether a process was born after the mark.  If so, this gives its ancestry as
 * it was at most a second ago.
 */
bool process_is_younger(pid_t, struct birth_mark, struct ancestry *);

#endif
