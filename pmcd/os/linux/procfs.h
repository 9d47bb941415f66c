/* SPDX-License-Identifier: BSD-2-Clause */

/* Small reads from /proc and /sys. */

#ifndef PMCD_OS_LINUX_PROCFS_H
#define PMCD_OS_LINUX_PROCFS_H

#include <sys/types.h>

#include <sys/stat.h>

#include <stddef.h>

/* Reads a file's start as a string.  Returns -1 with errno on failure. */
int procfs_read(int dir, const char *path, char *, size_t);

/* Returns the number in a file, or the fallback. */
long procfs_number(const char *path, long fallback);

#define PROCFS_PID_LEVELS 33 /* the deepest nesting of pid namespaces */

/* What pmcd uses of a task's status file. */
struct task_status {
	char state;
	pid_t tgid;
	uid_t uids[3]; /* real, effective and saved */
	gid_t gids[3];
	unsigned long long capabilities; /* permitted */
	unsigned long long bounding_set;
	pid_t ids[PROCFS_PID_LEVELS]; /* from our namespace down to its own */
	int levels;
	int seccomp;
	uid_t file_owner; /* root, unless the task is dumpable */
};

int procfs_status(int dir, const char *path, struct task_status *);

#endif
