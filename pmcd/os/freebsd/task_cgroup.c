/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds no task's cgroup, since FreeBSD has none. */

#include <sys/cdefs.h>

#include "os/task_cgroup.h"

int
task_cgroup_open(void)
{
	return (-1);
}

bool
task_cgroup_is_sampled(void)
{
	return (false);
}

uint64_t
task_cgroup(int descriptor __unused, struct task task __unused,
    char path[PATH_MAX] __unused)
{
	return (0);
}
