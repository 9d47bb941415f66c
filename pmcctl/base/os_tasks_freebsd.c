/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements os_tasks.h for FreeBSD, from the sysctl kern.proc. */

#include <sys/param.h>
#include <sys/proc.h>
#include <sys/sysctl.h>
#include <sys/user.h>

#include <errno.h>
#include <string.h>

#include "pmcctl/base/os_tasks.h"
#include "pmcctl/base/util.h"

/* Returns the rows for free(3), or NULL.  Tasks may begin between the calls. */
static struct kinfo_proc *
fetch(int what, pid_t pid, size_t *count)
{
	const int name[] = { CTL_KERN, KERN_PROC, what, pid };
	struct kinfo_proc *rows;
	size_t size;

	*count = 0;
	do {
		if (sysctl(name, nitems(name), NULL, &size, NULL, 0) == -1)
			return (NULL);
		size += size / 4 + sizeof(*rows);
		rows = must(malloc(size));
		if (sysctl(name, nitems(name), rows, &size, NULL, 0) == 0) {
			*count = size / sizeof(*rows);
			return (rows);
		}
		free(rows);
	} while (errno == ENOMEM);
	return (NULL);
}

static uint64_t
microseconds(struct timeval time)
{
	return ((uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec);
}

static void
add_rows(struct os_tasks *tasks, int what, pid_t pid)
{
	bool threads = (what & KERN_PROC_INC_THREAD) != 0;
	size_t count;
	struct kinfo_proc *rows = fetch(what, pid, &count);

	for (size_t i = 0; i < count; i++) {
		const struct kinfo_proc *row = &rows[i];
		struct os_task task = { .pid = row->ki_pid,
			.tid = threads ? row->ki_tid : row->ki_pid,
			.uid = row->ki_uid,
			.birth = microseconds(row->ki_start),
			.cpu_ns = (row->ki_runtime +
				      microseconds(row->ki_childtime)) *
			    1000 };

		if (row->ki_stat == SZOMB)
			continue;
		strlcpy(task.name,
		    threads && row->ki_tdname[0] != '\0' ? row->ki_tdname :
							   row->ki_comm,
		    sizeof(task.name));
		tasks->items = grow(tasks->items, tasks->count, sizeof(task));
		tasks->items[tasks->count++] = task;
	}
	free(rows);
}

void
os_list_processes(struct os_tasks *tasks)
{
	add_rows(tasks, KERN_PROC_PROC, 0);
}

/* The kernel takes a thread's number in place of its process's. */
void
os_list_threads(struct os_tasks *tasks, pid_t id)
{
	add_rows(tasks, KERN_PROC_PID | KERN_PROC_INC_THREAD, id);
}
