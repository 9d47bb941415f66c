/* SPDX-License-Identifier: BSD-2-Clause */

/* Lists the processes and threads that the operating system shows us. */

#ifndef PMCCTL_BASE_OS_TASKS_H
#define PMCCTL_BASE_OS_TASKS_H

#include <sys/types.h>

#include <stddef.h>
#include <stdint.h>

#define OS_TASK_NAME_SIZE 64

struct os_task {
	pid_t pid;
	pid_t tid;	 /* the pid again, for a whole process */
	uid_t uid;	 /* the effective one */
	uint64_t birth;	 /* tells apart the tasks that have had one number */
	uint64_t cpu_ns; /* with that of the children it has waited for */
	char name[OS_TASK_NAME_SIZE]; /* not cleaned */
};

/* Starts zeroed.  Its items are for free(3). */
struct os_tasks {
	struct os_task *items;
	size_t count;
};

/* Adds every process that has not ended. */
void os_list_processes(struct os_tasks *);

/* Adds the live threads of the process that has a thread of that number. */
void os_list_threads(struct os_tasks *, pid_t);

#endif
