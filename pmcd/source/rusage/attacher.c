/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Attaches counters to tasks on FreeBSD.  The module takes a whole process at
 * once and resource usage needs no attaching, so this takes one step.
 */

#include <stdlib.h>

#include "os/freebsd/process.h"
#include "source/attacher.h"
#include "source/rusage/tracker.h"

#define TRIES_MAX 50

#define GAP_MISSED \
	"a process started while pmcd attached, and may not be counted"

struct attacher {
	struct attach_request request;
	bool again, opened;
};

struct attacher *
attacher_new(const struct attach_request *request, struct fault *fault)
{
	struct attacher *at = malloc(sizeof(*at));

	if (at == NULL)
		(void)fail_memory(fault);
	else
		*at = (struct attacher){ *request,
			request->tasks->tracker != NULL, false };
	return (at);
}

void
attacher_restart(struct attacher *at)
{
	struct tasks *tasks = at->request.tasks;

	if (at->opened)
		at->request.close(at->request.arg);
	at->opened = false;
	if (!at->again && tasks->tracker != NULL) {
		tracker_close(tasks->tracker);
		tasks->tracker = NULL;
	}
}

void
attacher_free(struct attacher *at)
{
	free(at);
}

/* Lists the threads, and checks that they are the owner's. */
static int
list_tasks(const struct attacher *at, struct tasks *tasks, struct fault *fault)
{
	const struct attach_request *request = &at->request;

	free(tasks->list);
	tasks->list = NULL;
	tasks->count = 0;
	if (at->again)
		return (tracker_tasks(request->tasks->tracker, &tasks->list,
		    &tasks->count, fault));
	for (size_t i = 0; i < request->nprocesses; i++)
		if (process_threads(&request->processes[i], request->owner,
			tasks, fault) == -1 &&
		    (!request->search || fault->kind != FAULT_NO_TARGET))
			return (-1);
	return (tasks->count > 0 ? 0 : -1);
}

/* Returns 1 if a task may have gained privilege meanwhile. */
static int
attach_once(struct attacher *at, struct fault *fault)
{
	const struct attach_request *request = &at->request;
	struct tasks *tasks = request->tasks, after = { 0 };
	int result;

	if (at->again)
		tracker_mark(tasks->tracker);
	if (list_tasks(at, tasks, fault) == -1 ||
	    request->reserve(request->arg, tasks->count, fault) == -1 ||
	    (!at->again &&
		(tasks->tracker = tracker_open(tasks, fault)) == NULL) ||
	    (result = request->open(request->arg, fault)) == -1)
		return (-1);
	at->opened = true;
	if (result == 0)
		tracker_ignore_new_tasks(tasks->tracker);
	tasks->missed = true;
	tracker_keep_only(
	    tasks->tracker, tasks->list, tasks->count, GAP_MISSED);
	result = list_tasks(at, &after, fault);
	free(after.list);
	if (result == -1)
		return (-1);
	return (request->owner != NULL &&
	    !tracker_saw_no_privilege_gain(tasks->tracker));
}

int
attacher_step(struct attacher *at, struct fault *fault)
{
	for (int tries = 0; tries < TRIES_MAX; tries++) {
		int result = attach_once(at, fault);

		if (result == 0)
			return (0);
		attacher_restart(at);
		if (result == -1)
			return (-1);
	}
	return (fail(fault, FAULT_BUSY, ATTACH_TOO_FAST));
}
