/* SPDX-License-Identifier: BSD-2-Clause */

/* What a recording knows of each live thread and process. */

#ifndef PMCCTL_RECORD_TASK_TABLE_H
#define PMCCTL_RECORD_TASK_TABLE_H

#include <sys/types.h>
#include <sys/tree.h>

#include <stdbool.h>

#include "pmcctl/record/address_space.h"

enum wait_state {
	WAIT_UNSEEN, /* the thread has not run since the recording began */
	WAIT_RUNNING,
	WAIT_LEAVING, /* its stack has come, but not yet its switch */
	WAIT_BLOCKED,
	WAIT_PREEMPTED,
	WAIT_ENDED
};

/* For --off-cpu: whether a thread is waiting, and if so where. */
struct wait {
	enum wait_state state;
	pid_t pid; /* 0 until a record has been about this thread */
	uint32_t cpu;
	uint32_t chain;		/* or NO_ID */
	uint32_t fault, object; /* as in struct stack_outcome */
	uint64_t since_ns;
};

/* A process and its first thread have the same number, and so one entry. */
struct live_task {
	RB_ENTRY(live_task) node;
	pid_t id;
	uint32_t name;	 /* among the profile's texts, or NO_ID */
	uint32_t cgroup; /* likewise */
	struct address_space space;
	struct wait wait;
	bool exiting; /* it, or one of its threads, has had an exit record */
	uint64_t gone_ns; /* when the kernel no longer knew it, or 0 */
};

/* Starts zeroed. */
struct task_table {
	RB_HEAD(live_tasks, live_task) tasks;
	uint64_t next_sweep_ns;
	bool missed_exits; /* some exit records may have been lost */
};

/* Returns the entry for a pid or tid, which is added if it is new. */
struct live_task *task_table_at(struct task_table *, pid_t);

bool task_table_has(struct task_table *, pid_t);
void task_table_each(
    struct task_table *, void (*)(void *, const struct live_task *), void *);

/* Takes a record's time, and frees tasks that no later record can be about. */
void task_table_sweep(struct task_table *, uint64_t time_ns);

void task_table_free(struct task_table *);

#endif
