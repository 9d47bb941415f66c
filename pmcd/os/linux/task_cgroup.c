/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads tasks' cgroups from /proc.  A cgroup's id is its folder's inode. */

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "os/linux/cgroup_root.h"
#include "os/linux/procfs.h"
#include "os/task_cgroup.h"

/* The line of cgroup2 follows those of any older hierarchies. */
#define CGROUP2_LINE "\n0::"
#define LISTING_SIZE (4 * PATH_MAX)

int
task_cgroup_open(void)
{
	return (cgroup_root(&(struct fault){ 0 }));
}

/* perf gives the ids of the hierarchy that has its controller; 0 is cgroup2. */
bool
task_cgroup_is_sampled(void)
{
	char text[2048];
	int enabled = 0;
	const char *line;

	return (
	    procfs_read(AT_FDCWD, "/proc/cgroups", text, sizeof(text)) != -1 &&
	    (line = strstr(text, "\nperf_event\t0\t")) != NULL &&
	    sscanf(line, "%*s %*d %*d %d", &enabled) == 1 && enabled != 0);
}

uint64_t
task_cgroup(int root, struct task task, char path[PATH_MAX])
{
	char name[64], text[LISTING_SIZE], *start, *end;
	struct stat st;

	snprintf(
	    name, sizeof(name), "/proc/%d/task/%d/cgroup", task.pid, task.tid);
	text[0] = '\n';
	if (procfs_read(AT_FDCWD, name, text + 1, sizeof(text) - 1) == -1 ||
	    (start = strstr(text, CGROUP2_LINE "/")) == NULL ||
	    (end = strchr(start += strlen(CGROUP2_LINE), '\n')) == NULL)
		return (0);
	*end = '\0';
	/* A cgroup outside the daemon's own namespace has ".." in its path. */
	if (strlcpy(path, start, PATH_MAX) >= PATH_MAX ||
	    strcmp(path, "/..") == 0 ||
	    strncmp(path, "/../", strlen("/../")) == 0 ||
	    fstatat(root, path + 1, &st, AT_EMPTY_PATH) == -1)
		return (0);
	return (st.st_ino);
}
