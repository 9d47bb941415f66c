/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements os_tasks.h for Linux, from /proc. */

#include <sys/stat.h>

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os_tasks.h"
#include "pmcctl/base/util.h"

#define TEXT_SIZE 1024

/* The fields that follow the name in a task's file "stat"; see proc(5). */
#define STAT_FORMAT                                                         \
	") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64 " %" SCNu64 \
	" %" SCNu64 " %" SCNu64 " %*s %*s %" SCNu64 " %*s %" SCNu64

/* The text is empty if the file cannot be read, as when its task has gone. */
static void
read_text(int folder, const char *path, char text[TEXT_SIZE])
{
	int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd != -1 ? read(fd, text, TEXT_SIZE - 1) : 0;

	text[len > 0 ? len : 0] = '\0';
	if (fd != -1)
		close(fd);
}

/* A process lives on as a zombie if its first thread ends before the rest. */
static bool
read_task(int folder, bool whole, struct os_task *task)
{
	char path[32], text[TEXT_SIZE], *start, *end, state;
	uint64_t ticks[4], threads;
	struct stat st;

	snprintf(path, sizeof(path), "%d", task->tid);
	if (fstatat(folder, path, &st, 0) == -1)
		return (false);
	strlcat(path, "/stat", sizeof(path));
	read_text(folder, path, text);
	if ((start = strchr(text, '(')) == NULL ||
	    (end = strrchr(start, ')')) == NULL ||
	    sscanf(end, STAT_FORMAT, &state, &ticks[0], &ticks[1], &ticks[2],
		&ticks[3], &threads, &task->birth) != 7)
		return (false);
	*end = '\0';
	strlcpy(task->name, start + 1, sizeof(task->name));
	task->uid = st.st_uid;
	task->cpu_ns = (ticks[0] + ticks[1] + ticks[2] + ticks[3]) *
	    (uint64_t)(NS_PER_S / sysconf(_SC_CLK_TCK));
	return ((state != 'Z' && state != 'X') || (whole && threads > 1));
}

/* Adds the threads of that process, or with a pid of 0 whole processes. */
static void
list_folder(struct os_tasks *tasks, const char *path, pid_t pid)
{
	DIR *dir = opendir(path);
	const struct dirent *entry;
	uint64_t id;

	if (dir == NULL)
		return;
	while ((entry = readdir(dir)) != NULL) {
		struct os_task task = { 0 };

		if (proto_u64_parse(entry->d_name, &id) == -1 || id > INT_MAX)
			continue;
		task.tid = (pid_t)id;
		task.pid = pid != 0 ? pid : task.tid;
		if (!read_task(dirfd(dir), pid == 0, &task))
			continue;
		tasks->items = grow(tasks->items, tasks->count, sizeof(task));
		tasks->items[tasks->count++] = task;
	}
	closedir(dir);
}

void
os_list_processes(struct os_tasks *tasks)
{
	list_folder(tasks, "/proc", 0);
}

void
os_list_threads(struct os_tasks *tasks, pid_t id)
{
	char path[64], text[TEXT_SIZE];
	const char *line;

	snprintf(path, sizeof(path), "/proc/%d/status", id);
	read_text(AT_FDCWD, path, text);
	if ((line = strstr(text, "\nTgid:")) == NULL)
		return;
	snprintf(path, sizeof(path), "/proc/%d/task", id);
	list_folder(
	    tasks, path, (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10));
}
