/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds the cgroup that a task is in, and the id by which samples name it. */

#ifndef PMCD_OS_TASK_CGROUP_H
#define PMCD_OS_TASK_CGROUP_H

#include <limits.h>

#include "core/target.h"

/* Returns a descriptor for task_cgroup(), or -1 if there are no cgroups. */
int task_cgroup_open(void);

/* Whether the ids that perf puts in samples are those of task_cgroup(). */
bool task_cgroup_is_sampled(void);

/*
 * Returns the id of a thread's cgroup, and gives its path, which starts with a
 * slash.  Returns 0 if the thread or the cgroup has gone.
 */
uint64_t task_cgroup(int descriptor, struct task, char path[PATH_MAX]);

#endif
