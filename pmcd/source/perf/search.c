/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds a target's threads and descendants in /proc. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "source/perf/orphan.h"
#include "source/perf/search.h"
#include "source/perf/tracker.h"

#define GAP_CREATOR_UNKNOWN \
	"a task that the target may have created while pmcd was not watching is not counted"

static void
close_list(struct task_search *search)
{
	if (search->has_list)
		close(search->list);
	search->has_list = false;
}

int
search_add_process(struct task_search *search, pid_t pid, struct fault *fault)
{
	for (size_t i = search->processes.count; i-- > 0;)
		if (search->processes.list[i].pid == pid)
			return (0);
	return (
	    tasks_append(&search->processes, (struct task){ pid, pid }, fault));
}

int
search_add_task(
    struct task_search *search, struct task task, struct fault *fault)
{
	struct tracked_task *tracked;

	if (tracker_find(search->tracker, task) != NULL)
		return (0);
	if (search->tracker->count == TASKS_MAX)
		return (
		    fail(fault, FAULT_BAD_TARGET, TASKS_TOO_MANY, TASKS_MAX));
	if ((tracked = tracker_add(search->tracker, task, COVER_NONE)) == NULL)
		return (fail_memory(fault));
	tracked->listed = true;
	search->found++;
	return (0);
}

/*
 * Whether all that a known process has started is part of the target.  It may
 * not be if the target is only some of that process's threads.
 */
static bool
is_whole(const struct task_search *search, pid_t pid)
{
	const struct tasks *tasks = search->request->tasks;
	struct ancestry ignored;

	return (tasks->whole || !search->other_threads ||
	    process_is_younger(pid, tasks->since, &ignored));
}

static void
doubt_creator(struct task_search *search)
{
	search->tracker->lasting_gap = search->tracker->status.doubt =
	    GAP_CREATOR_UNKNOWN;
}

static bool
is_descendant(struct task_search *search, pid_t pid)
{
	enum kinship kinship;
	struct ancestry from;

	if (tracker_has_process(search->tracker, pid) ||
	    !process_is_younger(pid, search->request->tasks->since, &from))
		return (false);
	if (tracker_has_process(search->tracker, from.parent))
		kinship =
		    is_whole(search, from.parent) ? KIN_CERTAINLY : KIN_PERHAPS;
	else
		kinship =
		    orphan_kinship(pid, search->request, &search->processes);
	if (kinship == KIN_PERHAPS)
		doubt_creator(search);
	return (kinship == KIN_CERTAINLY);
}

/* Linux does not say which thread of a process created a new one. */
static bool
is_targets_thread(struct task_search *search, struct task task)
{
	const struct tasks *tasks = search->request->tasks;
	struct ancestry ignored;

	if (tasks->whole || tracker_find(search->tracker, task) != NULL ||
	    process_is_younger(task.pid, tasks->since, &ignored))
		return (true);
	search->other_threads = true;
	if (process_is_younger(task.tid, tasks->since, &ignored))
		doubt_creator(search);
	return (false);
}

/* Reads a part of one process's threads or, after those, of all processes. */
int
search_step(struct task_search *search, struct fault *fault)
{
	size_t index = search->next;
	pid_t pid = index < search->processes.count ?
	    search->processes.list[index].pid :
	    0;
	pid_t ids[TASK_LIST_BATCH];
	ssize_t count = -1;

	if (!search->has_list)
		search->has_list = (search->list = task_list_open(pid)) != -1;
	if (search->has_list)
		count = task_list_read(search->list, ids);
	if (count == -1 && errno != ENOENT && errno != ESRCH)
		return (fail(fault, FAULT_RESOURCES,
		    "cannot list the target's threads: %s", strerror(errno)));
	sideband_drain();
	for (ssize_t i = 0; i < count; i++) {
		struct task task = { pid != 0 ? pid : ids[i], ids[i] };

		if (pid == 0 ? !is_descendant(search, task.pid) :
			       !is_targets_thread(search, task))
			continue;
		if (search_add_task(search, task, fault) == -1 ||
		    (pid == 0 &&
			search_add_process(search, task.pid, fault) == -1))
			return (-1);
		/* Go on listing /proc.  The next pass lists its threads. */
		if (pid == 0)
			search->next = search->processes.count;
	}
	if (count <= 0) {
		close_list(search);
		search->next++;
	}
	return (0);
}

bool
search_has_more(const struct task_search *search)
{
	return (search->next < search->processes.count +
		(search->request->search && search->tracker->inherit));
}

void
search_free(struct task_search *search)
{
	close_list(search);
	free(search->processes.list);
	*search = (struct task_search){ 0 };
}
