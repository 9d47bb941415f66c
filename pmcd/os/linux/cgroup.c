/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <linux/magic.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/cgroup.h"
#include "os/linux/cgroup_root.h"

#define FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

struct cgroup {
	LIST_ENTRY(cgroup) link;
	unsigned holders;
	ino_t id;
	int fd;
};

static LIST_HEAD(, cgroup) cgroups = LIST_HEAD_INITIALIZER(cgroups);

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
		    "no cgroup2 file system is mounted; mount one, or count "
		    "processes or CPUs"));
	return (fd);
}

static bool
climbs(const char *path)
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
	if (climbs(path) || path[0] == '\0' || strlen(path) >= PATH_MAX)
		return (fail(fault, FAULT_BAD_TARGET,
		    "\"%.200s\" is not a cgroup's path; give it from the "
		    "cgroup2 root, without \"..\", as in system.slice/cron.service",
		    path));
	return (0);
}

static int
open_folder(const char *path, struct stat *st, struct fault *fault)
{
	const char *relative = path + strspn(path, "/");
	struct statfs fs;
	int root, fd, error;

	if (cgroup_check_path(path, fault) == -1)
		return (-1);
	if ((root = cgroup_root(fault)) == -1)
		return (-1);
	fd = openat(root, *relative != '\0' ? relative : ".", FOLDER);
	error = errno;
	close(root);
	if (fd != -1) {
		if (fstat(fd, st) == -1 || fstatfs(fd, &fs) == -1)
			error = errno;
		else if (fs.f_type == CGROUP2_SUPER_MAGIC)
			return (fd);
		else
			error = ENOENT;
		close(fd);
	}
	return (fail(fault,
	    fault_is_shortage(error) ? FAULT_RESOURCES : FAULT_NO_TARGET,
	    "cannot open cgroup \"%.200s\": %s; paths start at the cgroup2 "
	    "root, as in /proc/PID/cgroup",
	    path, strerror(error)));
}

struct cgroup *
cgroup_open(const char *path, struct fault *fault)
{
	struct cgroup *cgroup;
	struct stat st;
	int fd = open_folder(path, &st, fault);

	if (fd == -1)
		return (NULL);
	LIST_FOREACH(cgroup, &cgroups, link) {
		if (cgroup->id == st.st_ino) {
			close(fd);
			cgroup->holders++;
			return (cgroup);
		}
	}
	if ((cgroup = malloc(sizeof(*cgroup))) == NULL) {
		close(fd);
		(void)fail_memory(fault);
		return (NULL);
	}
	*cgroup = (struct cgroup){ .holders = 1, .id = st.st_ino, .fd = fd };
	LIST_INSERT_HEAD(&cgroups, cgroup, link);
	return (cgroup);
}

void
cgroup_close(struct cgroup *cgroup)
{
	if (--cgroup->holders > 0)
		return;
	LIST_REMOVE(cgroup, link);
	close(cgroup->fd);
	free(cgroup);
}

int
cgroup_fd(const struct cgroup *cgroup)
{
	return (cgroup->fd);
}
