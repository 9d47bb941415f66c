/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds the cgroup2 root, and checks that a path stays below it. */

#include <sys/inotify.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "os/cgroup.h"
#include "os/linux/cgroup_root.h"

#define FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

int
cgroup_root(struct fault *fault)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent *mount;
	int fd = -1, error;

	if (mounts == NULL)
		return (fail(fault, FAULT_RESOURCES,
		    "cannot read the mount table: %s", strerror(errno)));
	errno = 0;
	while (fd == -1 && (mount = getmntent(mounts)) != NULL)
		if (strcmp(mount->mnt_type, "cgroup2") == 0)
			fd = open(mount->mnt_dir, FOLDER);
	error = errno;
	endmntent(mounts);
	if (fd == -1 && fault_is_shortage(error))
		return (fail(fault, FAULT_RESOURCES,
		    "cannot open the cgroup2 root: %s", strerror(error)));
	if (fd == -1)
		return (fail(fault, FAULT_UNSUPPORTED,
		    "no cgroup2 file system is mounted, and pmcd does not use "
		    "version 1; mount one, or count processes or CPUs"));
	return (fd);
}

static bool
has_dot_dot(const char *path)
{
	for (const char *p = path; (p = strstr(p, "..")) != NULL; p++)
		if ((p == path || p[-1] == '/') &&
		    (p[2] == '/' || p[2] == '\0'))
			return (true);
	return (false);
}

int
cgroup_check_path(const char *path, struct fault *fault)
{
	if (has_dot_dot(path) || path[0] == '\0' || strlen(path) >= PATH_MAX)
		return (fail(fault, FAULT_BAD_TARGET,
		    "\"%.200s\" is not a cgroup's path; give it from the "
		    "cgroup2 root, without \"..\", as in system.slice/cron.service",
		    path));
	return (0);
}

int
cgroup_notifier(struct fault *fault)
{
	int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	if (fd == -1)
		return (fail(fault, FAULT_RESOURCES,
		    "cannot watch for cgroups: %s; raise fs.inotify.max_user_instances",
		    strerror(errno)));
	return (fd);
}
