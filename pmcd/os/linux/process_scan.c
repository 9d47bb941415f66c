/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads the names and executable mappings of existing tasks from /proc. */

#include <sys/param.h>
#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/linux/namespace.h"
#include "os/linux/process.h"
#include "os/linux/procfs.h"
#include "os/process_scan.h"

#define MAPS_BYTES_USUAL ((size_t)128 << 10)

/* The kernel gives the machine's own pid namespace this fixed inode number. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU

int
process_scan_processes(struct task **list, size_t *count)
{
	DIR *proc = opendir("/proc");
	const struct dirent *entry;
	size_t room = 0;

	*list = NULL;
	*count = 0;
	if (proc == NULL)
		return (-1);
	while ((entry = readdir(proc)) != NULL) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (*count == room) {
			struct task *more = reallocarray(
			    *list, room = 2 * room + 256, sizeof(*more));

			if (more == NULL)
				break;
			*list = more;
		}
		if (pid > 0)
			(*list)[(*count)++] = (struct task){ pid, pid };
	}
	closedir(proc);
	return (entry == NULL ? 0 : -1);
}

static int
open_task(pid_t pid, pid_t tid)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/task/%d", pid, tid);
	return (open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

static pid_t
number_for(pid_t pid, pid_t tid, const struct peer *peer)
{
	int dir = open_task(pid, tid);
	pid_t number;

	if (dir == -1)
		return (-1);
	number = namespace_task_id(dir, peer);
	close(dir);
	return (number != 0 ? number : -1);
}

int
process_scan_numbers(
    struct task task, const struct peer *peer, struct task *numbers)
{
	*numbers = task;
	if (peer->pid_depth == 0)
		return (0);
	if (peer->pid_depth < 0)
		return (-1);
	numbers->pid = numbers->tid = number_for(task.pid, task.tid, peer);
	if (task.pid != task.tid)
		numbers->pid = number_for(task.pid, task.pid, peer);
	return (numbers->pid == -1 || numbers->tid == -1 ? -1 : 0);
}

static bool
is_owned(int dir, const struct peer *owner)
{
	struct process process = { .pin = dir };
	struct fault ignored;
	struct task first;

	return (owner == NULL ||
	    process_first_thread(&process, owner, &first, &ignored) == 0);
}

bool
process_scan_owns(const struct peer *peer, struct task task)
{
	int dir = open_task(task.pid, task.tid);
	bool owned = dir != -1 && is_owned(dir, peer);

	if (dir != -1)
		close(dir);
	return (owned);
}

/*
 * The files of an undumpable task are root's, and any change of ids or gain of
 * capabilities makes it undumpable.  Those of an exiting task are root's too.
 */
bool
process_scan_zero_is_idle(void)
{
	static struct stat own;

	return ((own.st_ino != 0 || stat("/proc/self/ns/pid", &own) == 0) &&
	    own.st_ino == INITIAL_PID_NAMESPACE);
}

bool
process_scan_disowned(const struct peer *peer, struct task task)
{
	struct process process = { .id = task.pid, .whole = true };
	struct fault fault;
	struct stat st;
	char path[56];
	bool disowned;

	snprintf(
	    path, sizeof(path), "/proc/%d/task/%d/status", task.pid, task.tid);
	if (stat(path, &st) == 0 && st.st_uid == peer->uid)
		return (false);
	/* Dumpability belongs to the memory, so any live thread can tell. */
	if ((process.pin = open_task(task.pid, task.pid)) == -1)
		return (errno != ENOENT && errno != ESRCH);
	disowned = process_first_thread(&process, peer, &task, &fault) == -1 &&
	    fault.kind != FAULT_NO_TARGET;
	close(process.pin);
	return (disowned);
}

/* Parses a line like "7f10-7f20 r-xp 00001000 fe:01 1234  /lib/libc.so.6". */
static bool
parse_mapping(char *line, struct record *record)
{
	struct mapping *mapping = &record->mapping;
	char *p;

	line[strcspn(line, "\n")] = '\0';
	*mapping = (struct mapping){ .address = strtoull(line, &p, 16) };
	if (*p != '-')
		return (false);
	mapping->length = strtoull(p + 1, &p, 16) - mapping->address;
	if (strlen(p) < sizeof(" r-xp") || p[3] != 'x' ||
	    is_kernel_address(mapping->address))
		return (false);
	mapping->offset = strtoull(p + strlen(" r-xp"), &p, 16);
	mapping->major = (uint32_t)strtoul(p, &p, 16);
	mapping->minor = (uint32_t)strtoul(p + (*p == ':'), &p, 16);
	mapping->inode = strtoull(p, &p, 10);
	p += strspn(p, " ");
	record->kind = PROTO_RECORD_MAP;
	strlcpy(record->name, *p != '\0' ? p : "//anon", sizeof(record->name));
	return (true);
}

/* Takes over the descriptor. */
static void
visit_mappings(
    int fd, size_t *spare, void (*visit)(struct record *, void *), void *arg)
{
	FILE *file = fdopen(fd, "r");
	struct record record;
	char *line = NULL;
	size_t size = 0, left = MAPS_BYTES_USUAL + *spare;
	ssize_t len;

	if (file == NULL) {
		close(fd);
		return;
	}
	while (left > 0 && (len = getline(&line, &size, file)) > 0) {
		left -= MIN(left, (size_t)len);
		if (parse_mapping(line, &record))
			visit(&record, arg);
	}
	*spare = MIN(*spare, left);
	free(line);
	fclose(file);
}

/*
 * An open maps file describes the program that was running when it was opened.
 * So the owner is checked both before and after, in case of a setuid exec.
 */
void
process_scan_describe(struct task task, bool mappings, const struct peer *owner,
    size_t *spare, void (*visit)(struct record *, void *), void *arg)
{
	int dir = open_task(task.pid, task.tid), fd = -1;
	struct record record;
	bool named;

	if (dir == -1)
		return;
	named = is_owned(dir, owner) &&
	    procfs_read(dir, "comm", record.name, sizeof(record.name)) == 0 &&
	    record.name[0] != '\0';
	if (named && mappings)
		fd = openat(dir, "maps", O_RDONLY | O_CLOEXEC);
	if (named && is_owned(dir, owner)) {
		record.kind = PROTO_RECORD_COMM;
		record.name[strlen(record.name) - 1] = '\0';
		visit(&record, arg);
		if (fd != -1)
			visit_mappings(fd, spare, visit, arg);
	} else if (fd != -1) {
		close(fd);
	}
	close(dir);
}
