/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements os_threads.h for Linux, from /proc. */

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/util.h"
#include "pmcctl/explain/os_threads.h"

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	FIELD_STATE = 3,
	FIELD_USER = 14,
	FIELD_KERNEL = 15,
	FIELD_STARTED = 22,
	FIELD_CPU = 39
};

/* Returns the whole of one of a thread's files, for free(3), or NULL. */
static char *
read_file(pid_t tid, const char *name)
{
	char path[64], *text = NULL;
	size_t size = 0;
	FILE *in;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
	if ((in = fopen(path, "re")) == NULL)
		return (NULL);
	if (getdelim(&text, &size, '\0', in) == -1) {
		free(text);
		text = NULL;
	}
	fclose(in);
	return (text);
}

static bool
parse_stat(const char *text, struct os_thread *thread)
{
	const char *at = strrchr(text, ')');
	double tick = (double)NS_PER_S / (double)sysconf(_SC_CLK_TCK);

	for (int field = FIELD_STATE; field <= FIELD_CPU; field++) {
		if (at == NULL || (at = strchr(at, ' ')) == NULL)
			return (false);
		at++;
		if (field == FIELD_STATE) {
			thread->runnable = *at == 'R';
			thread->uninterruptible = *at == 'D';
			thread->ended = *at == 'Z' || *at == 'X';
		} else if (field == FIELD_USER) {
			thread->times.user = strtod(at, NULL) * tick;
		} else if (field == FIELD_KERNEL) {
			thread->times.kernel = strtod(at, NULL) * tick;
		} else if (field == FIELD_STARTED) {
			thread->started = strtoull(at, NULL, 10);
		}
	}
	thread->cpu = (int)strtol(at, NULL, 10);
	return (true);
}

bool
os_thread(pid_t tid, struct os_thread *thread)
{
	char *stat = read_file(tid, "stat");
	char *times = read_file(tid, "schedstat"), *rest;
	bool found = stat != NULL && times != NULL && parse_stat(stat, thread);

	if (found) {
		thread->times.running = strtod(times, &rest);
		thread->times.waiting = strtod(rest, NULL);
	}
	free(stat);
	free(times);
	return (found);
}

/* Each line of the file is a hierarchy's number, its controllers and a path. */
bool
os_in_cgroup(pid_t pid, const char *path)
{
	char *text = read_file(pid, "cgroup"), *rest = text, *line;
	size_t length;
	bool inside = false;

	path += strspn(path, "/");
	for (length = strlen(path); length > 0 && path[length - 1] == '/';)
		length--;
	while (!inside && (line = strsep(&rest, "\n")) != NULL) {
		const char *own = strstr(line, "::/");

		if (own == NULL)
			own = strstr(line, "perf_event:/");
		if (own == NULL)
			continue;
		own = strchr(own, '/') + 1;
		inside = strncmp(own, path, length) == 0 &&
		    (length == 0 || own[length] == '\0' || own[length] == '/');
	}
	free(text);
	return (inside);
}

static void
each_number_in(const char *folder, id_visitor *visit, void *arg)
{
	DIR *dir = opendir(folder);
	const struct dirent *entry;

	if (dir == NULL)
		return;
	while ((entry = readdir(dir)) != NULL) {
		long id = strtol(entry->d_name, NULL, 10);

		if (id > 0)
			visit(arg, (pid_t)id);
	}
	closedir(dir);
}

void
os_each_process(id_visitor *visit, void *arg)
{
	each_number_in("/proc", visit, arg);
}

void
os_each_thread(pid_t pid, id_visitor *visit, void *arg)
{
	char folder[64];

	snprintf(folder, sizeof(folder), "/proc/%d/task", pid);
	each_number_in(folder, visit, arg);
}

void
os_each_child(pid_t tid, id_visitor *visit, void *arg)
{
	char *text = read_file(tid, "children"), *at = text;
	long pid;

	while (at != NULL && (pid = strtol(at, &at, 10)) > 0)
		visit(arg, (pid_t)pid);
	free(text);
}
