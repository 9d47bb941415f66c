/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps the list of a target's threads, and compares cgroups' paths. */

#include <stdlib.h>
#include <string.h>

#include "core/target.h"

int
tasks_append(struct tasks *tasks, struct task task, struct fault *fault)
{
	struct task *list = tasks->list;

	if (tasks->count == TASKS_MAX)
		return (
		    fail(fault, FAULT_BAD_TARGET, TASKS_TOO_MANY, TASKS_MAX));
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
tasks_remove(struct tasks *tasks, pid_t tid)
{
	for (size_t i = tasks->count; i-- > 0;)
		if (tasks->list[i].tid == tid)
			tasks->list[i] = tasks->list[--tasks->count];
}

const char *
cgroup_path_below(const char *path, const char *root)
{
	size_t len;

	root += strspn(root, "/");
	len = strlen(root);
	path += strspn(path, "/");
	if (strncmp(path, root, len) != 0)
		return (NULL);
	if (path[len] == '\0')
		return ("/");
	return (path[len] == '/' ? path + len : NULL);
}
