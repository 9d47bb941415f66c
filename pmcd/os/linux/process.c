/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Finds the processes that a client names on Linux, lists their threads and
 * checks their owner.  A process is pinned by opening its folder in /proc. Like
 * a pidfd, that refers to the task and not to its id, but it also works for
 * threads and gives the credentials.
 */

#include <sys/syscall.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "os/linux/namespace.h"
#include "os/linux/process.h"
#include "os/linux/procfs.h"
#include "proto/clock.h"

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

int
thread_open(struct task task)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/task/%d", task.pid, task.tid);
	return (open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

enum thread_check
thread_check(int dir, const struct peer *owner, const struct process *process,
    struct fault *fault)
{
	struct task_status status;
	const char *why;

	if (dir == -1 || !read_live(dir, &status))
		return (errno == ESRCH || errno == ENOENT ?
			THREAD_ENDED :
			fail_lookup(process, fault));
	if (owner == NULL ||
	    (why = ownership_error(dir, &status, owner)) == NULL)
		return (strchr("STtI", status.state) != NULL ? THREAD_ASLEEP :
							       THREAD_RUNNING);
	if (status.uids[0] == owner->uid && is_exiting(dir))
		return (THREAD_ENDED);
	return (fail(fault, FAULT_DENIED,
	    "%s %d %s; you may count your own processes, and only root may "
	    "count others",
	    noun(process), process->asked, why));
}

int
task_list_open(pid_t pid)
{
	char path[32] = "/proc";

	if (pid != 0)
		snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return (open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

/* readdir() would have the kernel list a thousand threads at a time. */
ssize_t
task_list_read(int fd, pid_t ids[TASK_LIST_BATCH])
{
	struct entry {
		uint64_t inode, offset;
		uint16_t size;
		uint8_t type;
		char name[];
	} * entry;
	uint64_t room[TASK_LIST_BATCH * sizeof(*entry) / sizeof(uint64_t)];
	ssize_t count = 0, len;

	while (count == 0) {
		if ((len = syscall(SYS_getdents64, fd, room, sizeof(room))) <=
		    0)
			return (len == -1 && errno != ENOENT ? -1 : 0);
		for (ssize_t at = 0; at < len; at += entry->size) {
			entry = (void *)((char *)room + at);
			ids[count] = (pid_t)strtol(entry->name, NULL, 10);
			count += ids[count] > 0;
		}
	}
	return (count);
}

static enum thread_check
check_task(struct task task, const struct peer *owner,
    const struct process *process, struct fault *fault)
{
	int dir = thread_open(task);
	enum thread_check result = thread_check(dir, owner, process, fault);

	if (dir != -1)
		close(dir);
	return (result);
}

/* The first thread of a process can end before the others. */
static enum thread_check
find_live_thread(const struct process *process, const struct peer *owner,
    struct task *task, struct fault *fault)
{
	enum thread_check result = THREAD_ENDED;
	pid_t ids[TASK_LIST_BATCH];
	int fd = task_list_open(task->pid);
	ssize_t count = fd != -1 ? task_list_read(fd, ids) : -1;

	if (count == -1)
		result = fail_lookup(process, fault);
	for (ssize_t i = 0; result == THREAD_ENDED && i < count; i++) {
		task->tid = ids[i];
		result = check_task(*task, owner, process, fault);
	}
	if (fd != -1)
		close(fd);
	return (result);
}

int
process_first_thread(const struct process *process, const struct peer *owner,
    struct task *task, struct fault *fault)
{
	struct task_status status;
	enum thread_check result;

	if (procfs_status(process->pin, "status", &status) == -1)
		return (fail_lookup(process, fault));
	*task = (struct task){ status.tgid, process->id };
	result = thread_check(process->pin, owner, process, fault);
	if (result == THREAD_ENDED && process->whole)
		result = find_live_thread(process, owner, task, fault);
	errno = ESRCH;
	if (result == THREAD_ENDED)
		return (fail_lookup(process, fault));
	return (result == THREAD_FAILED ? -1 : 0);
}

/* Returns the birth, or 0.  Births are clock ticks since boot, plus one. */
static uint64_t
read_stat(pid_t id, struct ancestry *ancestry)
{
	char path[32], text[1024], *field;
	uint64_t fields[23] = { 0 };

	snprintf(path, sizeof(path), "/proc/%d/stat", id);
	if (procfs_read(AT_FDCWD, path, text, sizeof(text)) == -1)
		return (0);
	/* The name, which is field 2, can hold anything. */
	field = strrchr(text, ')');
	for (int n = 3; field != NULL && n <= 22; n++)
		if ((field = strchr(field + 1, ' ')) != NULL)
			fields[n] = strtoull(field, NULL, 10);
	*ancestry = (struct ancestry){ (pid_t)fields[4], (pid_t)fields[5],
		(pid_t)fields[6] };
	return (field != NULL ? fields[22] + 1 : 0);
}

uint64_t
process_birth(pid_t id)
{
	return (read_stat(id, &(struct ancestry){ 0 }));
}

/* The last pid to be given out orders the births within one clock tick. */
struct birth_mark
process_birth_mark(uint64_t ago_ns)
{
	uint64_t tick_ns =
	    UINT64_C(1000000000) / (uint64_t)sysconf(_SC_CLK_TCK);
	struct birth_mark mark = { 0 };
	char text[128], *last;
	uint64_t now;

	if (ago_ns == 0 &&
	    procfs_read(AT_FDCWD, "/proc/loadavg", text, sizeof(text)) == 0 &&
	    (last = strrchr(text, ' ')) != NULL)
		mark.last_pid = (pid_t)strtol(last, NULL, 10);
	now = proto_clock_ns(CLOCK_BOOTTIME);
	mark.birth = (now > ago_ns ? now - ago_ns : 0) / tick_ns + 1;
	return (mark);
}

bool
process_shares_cgroup(pid_t a, pid_t b)
{
	const pid_t ids[2] = { a, b };
	char path[32], text[2][2048];

	for (int i = 0; i < 2; i++) {
		snprintf(path, sizeof(path), "/proc/%d/cgroup", (int)ids[i]);
		if (procfs_read(AT_FDCWD, path, text[i], sizeof(text[i])) == -1)
			return (false);
	}
	return (strcmp(text[0], text[1]) == 0);
}

/* After a restart, every saved session asks about every process. */
bool
process_is_younger(pid_t id, struct birth_mark mark, struct ancestry *ancestry)
{
	static struct known {
		pid_t id;
		struct ancestry ancestry;
		uint64_t birth, read_at;
	} cache[2048];
	struct known *known = &cache[id % 2048];
	uint64_t now = proto_clock_ns(CLOCK_MONOTONIC);

	if (known->id != id || known->birth == 0 ||
	    now - known->read_at > 1000000000) {
		*known = (struct known){ .id = id, .read_at = now };
		known->birth = read_stat(id, &known->ancestry);
	}
	*ancestry = known->ancestry;
	return (known->birth > mark.birth ||
	    (known->birth == mark.birth && id > mark.last_pid));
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
