/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Finds the processes that a client names on Linux, lists their threads and
 * checks their owner.  A process is pinned by opening its folder in /proc. Like
 * a pidfd, that refers to the task and not to its id, but it also works for
 * threads and gives the credentials.
 */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "os/linux/namespace.h"
#include "os/linux/procfs.h"
#include "os/process.h"

static const char *
noun(const struct process *process)
{
	return (process->whole ? "process" : "thread");
}

static int
fail_lookup(const struct process *process, struct fault *fault)
{
	if (fault_is_shortage(errno))
		return (fail(fault, FAULT_RESOURCES, "cannot look at %s %d: %s",
		    noun(process), process->asked, strerror(errno)));
	return (fail(fault, FAULT_NO_TARGET,
	    "there is no %s %d; it may have exited", noun(process),
	    process->asked));
}

static int
pin_one(struct process *process, const struct peer *peer, struct fault *fault)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", process->id);
	process->pin = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (process->pin == -1)
		return (fail_lookup(process, fault));
	if (peer->pid_depth == 0 ||
	    namespace_task_id(process->pin, peer) == process->asked)
		return (0);
	close(process->pin);
	errno = ESRCH;
	return (fail_lookup(process, fault));
}

int
process_pin(struct process *list, size_t count, const struct peer *peer,
    struct fault *fault)
{
	if (peer->pid_depth < 0)
		return (fail(fault, FAULT_NO_TARGET,
		    "pmcd cannot see the process that made this connection, so "
		    "it cannot tell what its pids mean; connect again, from the "
		    "daemon's pid namespace or one below it"));
	namespace_translate(list, count, peer);
	for (size_t i = 0; i < count; i++) {
		if (pin_one(&list[i], peer, fault) == -1) {
			process_unpin(list, i);
			return (-1);
		}
	}
	return (0);
}

void
process_unpin(struct process *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		close(list[i].pin);
}

/* Capabilities can be compared only within one user namespace. */
static bool
has_more_capabilities(
    int dir, const struct task_status *status, const struct peer *peer)
{
	struct stat st;

	if (status->capabilities == 0)
		return (false);
	if (fstatat(dir, "ns/user", &st, 0) == -1)
		return (true);
	if (st.st_ino == peer->user_namespace)
		return ((status->capabilities & ~peer->capabilities) != 0);
	return (!namespace_within(dir, "ns/user", peer->user_namespace));
}

/* Returns why a task is not the peer's own, or NULL if it is. */
static const char *
ownership_error(
    int dir, const struct task_status *status, const struct peer *peer)
{
	if (status->uids[0] != peer->uid)
		return ("belongs to another user");
	for (int i = 0; i < 3; i++)
		if (status->uids[i] != peer->uid ||
		    status->gids[i] != peer->gid)
			return (
			    "runs with another user or group id than yours");
	if (status->file_owner != peer->uid)
		return ("is not dumpable");
	if (has_more_capabilities(dir, status, peer))
		return ("holds capabilities that you lack");
	return (NULL);
}

static bool
read_live(int dir, struct task_status *status)
{
	if (procfs_status(dir, "status", status) == -1)
		return (false);
	errno = ESRCH;
	return (status->state != 'Z' && status->state != 'X');
}

/* A task that is exiting has no address space, and looks undumpable. */
static bool
is_exiting(int dir)
{
	char text[8];

	return (procfs_read(dir, "statm", text, sizeof(text)) == -1 ||
	    strncmp(text, "0 0 ", 4) == 0);
}

/* A thread that has ended is skipped. */
static int
add_thread(int dir, pid_t tid, const struct process *process,
    const struct peer *owner, struct tasks *tasks, struct fault *fault)
{
	struct task_status status;
	const char *why;

	if (!read_live(dir, &status))
		return (errno == ESRCH || errno == ENOENT ?
			0 :
			fail_lookup(process, fault));
	if (owner == NULL ||
	    (why = ownership_error(dir, &status, owner)) == NULL)
		return (tasks_append(
		    tasks, (struct task){ status.tgid, tid }, fault));
	if (status.uids[0] == owner->uid && is_exiting(dir))
		return (0);
	return (fail(fault, FAULT_DENIED,
	    "%s %d %s; you may count your own processes, and only root may "
	    "count others",
	    noun(process), process->asked, why));
}

static int
add_threads(const struct process *process, const struct peer *owner,
    struct tasks *tasks, struct fault *fault)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
	int fd = openat(process->pin, "task", flags), result = 0;
	struct dirent *entry;
	DIR *threads;

	if (fd == -1)
		return (fail_lookup(process, fault));
	if ((threads = fdopendir(fd)) == NULL) {
		close(fd);
		return (fail_memory(fault));
	}
	while (result == 0 && (errno = 0, entry = readdir(threads)) != NULL) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
		int dir;

		if (tid == 0)
			continue;
		if ((dir = openat(fd, entry->d_name, flags)) != -1) {
			result =
			    add_thread(dir, tid, process, owner, tasks, fault);
			close(dir);
		} else if (errno != ENOENT && errno != ESRCH) {
			result = fail_lookup(process, fault);
		}
	}
	if (result == 0 && fault_is_shortage(errno))
		result = fail_lookup(process, fault);
	closedir(threads);
	return (result);
}

int
process_threads(const struct process *process, const struct peer *owner,
    struct tasks *tasks, struct fault *fault)
{
	size_t before = tasks->count;

	if ((process->whole ? add_threads(process, owner, tasks, fault) :
			      add_thread(process->pin, process->id, process,
				  owner, tasks, fault)) == -1)
		return (-1);
	errno = ESRCH;
	return (tasks->count > before ? 0 : fail_lookup(process, fault));
}

uint64_t
process_birth(pid_t id)
{
	char path[32], text[1024], *field;

	snprintf(path, sizeof(path), "/proc/%d/stat", id);
	if (procfs_read(AT_FDCWD, path, text, sizeof(text)) == -1)
		return (0);
	/* The name, which is field 2, can hold anything. */
	field = strrchr(text, ')');
	for (int n = 2; field != NULL && n < 22; n++)
		field = strchr(field + 1, ' ');
	return (field != NULL ? strtoull(field, NULL, 10) + 1 : 0);
}

/* An unknown boot differs from every other, so that nothing is assumed. */
void
process_boot_id(char id[BOOT_ID_SIZE])
{
	/* arc4random() is no use here: it exits if it cannot map memory. */
	if (procfs_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", id,
		BOOT_ID_SIZE) == -1)
		snprintf(id, BOOT_ID_SIZE, "unknown-%jx-%x",
		    (uintmax_t)time(NULL), (unsigned)getpid());
	id[strcspn(id, "\n")] = '\0';
}
