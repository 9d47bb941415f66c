/* SPDX-License-Identifier: BSD-2-Clause */

/* Translates task ids between a client's pid namespace and the daemon's. */

#include <sys/ioctl.h>

#include <linux/nsfs.h>

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/linux/namespace.h"
#include "os/linux/procfs.h"

bool
namespace_within(int dir, const char *path, ino_t ancestor)
{
	int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);

	while (fd != -1) {
		struct stat st;
		bool found = fstat(fd, &st) == 0 && st.st_ino == ancestor;
		int parent = found ? -1 : ioctl(fd, NS_GET_PARENT);

		close(fd);
		if (found)
			return (true);
		fd = parent;
	}
	return (false);
}

/* Returns the peer's id for a task that is in the peer's namespace. */
static pid_t
number_for(int dir, const char *path, const struct peer *peer)
{
	struct task_status status;

	if (procfs_status(dir, path, &status) == -1 ||
	    status.levels <= peer->pid_depth)
		return (0);
	return (status.ids[peer->pid_depth]);
}

pid_t
namespace_task_id(int dir, const struct peer *peer)
{
	return (namespace_within(dir, "ns/pid", peer->pid_namespace) ?
		number_for(dir, "status", peer) :
		0);
}

static size_t
translate_task(int dir, const char *name, struct process *list, size_t count,
    const struct peer *peer)
{
	char path[NAME_MAX + sizeof("/status")];
	size_t found = 0;
	pid_t number;

	snprintf(path, sizeof(path), "%s/status", name);
	number = number_for(dir, path, peer);
	for (size_t i = 0; i < count; i++) {
		if (list[i].asked == number && list[i].id == 0) {
			list[i].id = (pid_t)strtol(name, NULL, 10);
			found++;
		}
	}
	return (found);
}

static size_t
translate_threads(const char *pid, struct process *list, size_t count,
    const struct peer *peer)
{
	char path[NAME_MAX + sizeof("/proc//task")];
	struct dirent *entry;
	size_t found = 0;
	DIR *threads;

	snprintf(path, sizeof(path), "/proc/%s/task", pid);
	if ((threads = opendir(path)) == NULL)
		return (0);
	while ((entry = readdir(threads)) != NULL)
		if (entry->d_name[0] != '.')
			found += translate_task(
			    dirfd(threads), entry->d_name, list, count, peer);
	closedir(threads);
	return (found);
}

void
namespace_translate(struct process *list, size_t count, const struct peer *peer)
{
	char path[NAME_MAX + sizeof("/ns/pid")];
	struct dirent *entry;
	size_t found = 0;
	DIR *proc;

	for (size_t i = 0; i < count; i++)
		list[i].id = peer->pid_depth == 0 ? list[i].asked : 0;
	if (peer->pid_depth <= 0 || (proc = opendir("/proc")) == NULL)
		return;
	while (found < count && (entry = readdir(proc)) != NULL) {
		if (entry->d_name[0] < '1' || entry->d_name[0] > '9')
			continue;
		snprintf(path, sizeof(path), "%s/ns/pid", entry->d_name);
		if (!namespace_within(dirfd(proc), path, peer->pid_namespace))
			continue;
		found += list[0].whole ?
		    translate_task(
			dirfd(proc), entry->d_name, list, count, peer) :
		    translate_threads(entry->d_name, list, count, peer);
	}
	closedir(proc);
}
