/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps the list of a target's threads. */

#include <stdlib.h>

#include "core/target.h"

int
tasks_append(struct tasks *tasks, struct task task, struct fault *fault)
{
	struct task *list = tasks->list;

	if (tasks->count == TASKS_MAX)
		return (fail(fault, FAULT_BAD_TARGET,
		    "the target has over %d threads; count its cgroup instead",
		    TASKS_MAX));
	/* The room doubles at each power of two. */
	if ((tasks->count & (tasks->count - 1)) == 0)
		list = reallocarray(list, tasks->count * 2 + 1, sizeof(*list));
	if (list == NULL)
		return (fail_memory(fault));
	list[tasks->count++] = task;
	tasks->list = list;
	return (0);
}

void
tasks_replace(struct tasks *tasks, struct task *list, size_t count)
{
	free(tasks->list);
	tasks->list = list;
	tasks->count = count;
	tasks->moved = true;
}
