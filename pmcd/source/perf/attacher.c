/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Attaches a session's counters to the threads of running programs on Linux.
 *
 * Each thread is given all its counters together.  What it creates afterwards
 * inherits them, and what it created before is attached in its turn.  The
 * difficult case is a child whose fork overlapped the attaching of its parent:
 * it may have some of the counters, and the kernel does not say.  Such a child
 * is harmless if it ends before counting starts.  If it lasts, the parent's
 * descriptors are closed, which takes away every copy of them, and both are
 * attached again.
 *
 * A thread is known to be past any overlapping fork once it has been seen
 * asleep, or in user mode, or has written a side-band record.
 */

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "os/linux/process.h"
#include "os/machine.h"
#include "source/attacher.h"
#include "source/perf/proof.h"
#include "source/perf/ring.h"
#include "source/perf/sampling.h"
#include "source/perf/search.h"
#include "source/perf/tracker.h"

#define STEP_NS (NS_PER_MS / 4)

/* How long a doubtful child has to end, and how long all doubts may take. */
#define MIXED_NS (2 * NS_PER_MS)
#define SETTLING_NS (500 * NS_PER_MS)

#define TRIES_MAX 20
#define LISTINGS_MAX 50

/* Attaching gives up if threads are created faster than they are attached. */
#define ATTACHES_SPARE 4096

/* What one try has done so far. */
struct progress {
	bool begun, opened;
	bool list_again; /* the last listing found something */
	unsigned listings;
	size_t attached;
	uint64_t mixed_since, settling_since;
};

struct attacher {
	struct attach_request request;
	struct tracker *tracker;
	bool again;
	unsigned tries;
	struct progress progress;
	struct task_search search;
	struct proofs proofs;
};

struct attacher *
attacher_new(const struct attach_request *request, struct fault *fault)
{
	struct attacher *at = calloc(1, sizeof(*at));

	if (at == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	at->request = *request;
	at->tracker = request->tasks->tracker;
	at->again = at->tracker != NULL;
	return (at);
}

static void
release(struct attacher *at)
{
	search_free(&at->search);
	proofs_close(&at->proofs);
}

/* A task that is left without counters makes the session partial. */
static void
finish(struct attacher *at)
{
	static const enum cover lacking[] = { COVER_NONE, COVER_MIXED };
	struct tracked_task *tracked;

	release(at);
	if (at->tracker == NULL)
		return;
	at->tracker->attaching = false;
	for (int i = 0; i < 2; i++)
		while ((tracked = TAILQ_FIRST(
			    &at->tracker->tasks[lacking[i]])) != NULL) {
			tracker_mark_uncounted(tracked, GAP_ATTACH_MISSED);
			at->tracker->status.doubt = GAP_ATTACH_MISSED;
		}
	at->request.tasks->missed |=
	    at->again || !TAILQ_EMPTY(&at->tracker->tasks[COVER_UNCOUNTED]);
}

void
attacher_restart(struct attacher *at)
{
	struct tasks *tasks = at->request.tasks;

	if (at->progress.opened)
		at->request.close(at->request.arg);
	release(at);
	at->progress = (struct progress){ 0 };
	tasks->count = 0;
	/* Only a search that is finished may end a doubt. */
	if (at->again && at->request.search)
		at->tracker->lasting_gap = at->tracker->status.doubt =
		    GAP_ATTACH_MISSED;
	if (!at->again && at->tracker != NULL) {
		tracker_close(at->tracker);
		at->tracker = tasks->tracker = NULL;
	}
}

void
attacher_free(struct attacher *at)
{
	release(at);
	if (at->tracker != NULL)
		at->tracker->attaching = false;
	free(at);
}

/* Forgets that the known tasks have counters.  A search also ends all doubt. */
static int
uncover_all(struct attacher *at, struct fault *fault)
{
	struct tracker *tracker = at->tracker;
	struct tracked_task *tracked;
	bool search = at->request.search;

	sideband_drain();
	for (int cover = COVER_NONE + 1;
	     cover < (search ? COVERS : COVER_UNCOUNTED); cover++)
		while ((tracked = TAILQ_FIRST(&tracker->tasks[cover])) != NULL)
			tracker_set_cover(tracked, COVER_NONE);
	TAILQ_FOREACH(tracked, &tracker->tasks[COVER_NONE], link) {
		tracked->attached_at = 0;
		tracked->origin = 0;
		if (search && tracker->inherit &&
		    search_add_process(&at->search, tracked->task.pid, fault) ==
			-1)
			return (-1);
	}
	if (search)
		tracker->lasting_gap = tracker->status.doubt = NULL;
	at->search.found = tracker->count;
	return (0);
}

static int
add_asked(
    struct attacher *at, const struct process *process, struct fault *fault)
{
	const struct attach_request *request = &at->request;
	struct task task;

	/* After a restart, one that has changed hands is found out later. */
	if (process_first_thread(process,
		request->search ? NULL : request->owner, &task, fault) == -1)
		return (
		    request->search && fault->kind == FAULT_NO_TARGET ? 0 : -1);
	if ((process->whole || (request->search && request->tasks->inherit)) &&
	    search_add_process(&at->search, task.pid, fault) == -1)
		return (-1);
	return (search_add_task(&at->search, task, fault));
}

static int
begin(struct attacher *at, struct fault *fault)
{
	struct tasks *tasks = at->request.tasks;

	at->progress.begun = at->progress.list_again = true;
	tasks->count = 0;
	if (!at->again &&
	    (at->tracker = tasks->tracker = tracker_open(tasks, fault)) == NULL)
		return (-1);
	at->tracker->attaching = true;
	at->search = (struct task_search){ .request = &at->request,
		.tracker = at->tracker };
	if (at->again && uncover_all(at, fault) == -1)
		return (-1);
	at->tracker->spoiled = false;
	for (size_t i = 0; i < at->request.nprocesses; i++)
		if (add_asked(at, &at->request.processes[i], fault) == -1)
			return (-1);
	return (0);
}

/* Returns the process to name in a refusal, or NULL for a mere descendant. */
static const struct process *
find_asked(const struct attacher *at, struct task task)
{
	const struct attach_request *request = &at->request;

	for (size_t i = 0; !request->search && i < request->nprocesses; i++) {
		const struct process *process = &request->processes[i];

		if (process->id == task.tid ||
		    (process->whole && process->id == task.pid))
			return (process);
	}
	return (NULL);
}

static enum thread_check
check(const struct attacher *at, int dir, struct task task, struct fault *fault)
{
	const struct process *asked = find_asked(at, task);
	struct process other = { .asked = task.tid };

	return (thread_check(
	    dir, at->request.owner, asked != NULL ? asked : &other, fault));
}

static int
add_counters(struct attacher *at, struct task task, struct fault *fault)
{
	const struct attach_request *request = &at->request;
	struct tasks *tasks = request->tasks;
	int result;

	if ((!at->again &&
		sideband_add_task(&at->tracker->subscription, task.tid,
		    tasks->inherit, fault) == -1) ||
	    tasks_append(tasks, task, fault) == -1)
		return (-1);
	if (at->progress.opened) {
		if (request->sampler != NULL &&
		    perf_sampling_add_task(request->sampler, task.tid,
			tasks->inherit, fault) == -1)
			return (-1);
		return (request->add(request->arg, task, fault));
	}
	if ((result = request->open(request->arg, fault)) == -1)
		return (-1);
	at->progress.opened = true;
	/*
	 * If no event can be counted, children are not followed.  Forks that
	 * have no counters to copy are fast enough to swamp the daemon.
	 */
	at->tracker->inherit &= result == 1;
	return (0);
}

/* Closes a thread's own counters, and so every inherited copy of them. */
static void
remove_counters(struct attacher *at, pid_t tid)
{
	const struct attach_request *request = &at->request;
	struct tracked_task *tracked, *next;

	request->remove(request->arg, tid);
	if (request->sampler != NULL)
		perf_sampling_remove_task(request->sampler, tid);
	tasks_remove(request->tasks, tid);
	for (int cover = COVER_NONE + 1; cover < COVER_UNCOUNTED; cover++)
		TAILQ_FOREACH_SAFE(
		    tracked, &at->tracker->tasks[cover], link, next)
			if (tracked->origin == tid) {
				tracked->attached_at = 0;
				tracker_set_cover(tracked, COVER_NONE);
			}
}

/*
 * The thread was gone by the time of the second check, so the counters may have
 * gone to another that had taken its number.  If it was the first, nothing is
 * known yet of which events the kernel refuses.
 */
static void
undo_ended(struct attacher *at, struct task task)
{
	struct tracked_task *tracked;

	if (at->request.tasks->count == 1) {
		at->request.close(at->request.arg);
		at->request.tasks->count = 0;
		at->progress.opened = false;
	}
	sideband_drain();
	if ((tracked = tracker_find(at->tracker, task)) != NULL)
		tracker_remove(tracked, machine_now());
	if (at->progress.opened)
		remove_counters(at, task.tid);
	else
		for (int cover = COVER_NONE + 1; cover < COVER_UNCOUNTED;
		     cover++)
			at->tracker->spoiled |=
			    !TAILQ_EMPTY(&at->tracker->tasks[cover]);
	if (at->request.owner != NULL && process_birth(task.tid) != 0) {
		int dir = thread_open(task);

		at->tracker->spoiled |= dir == -1;
		if (dir != -1)
			close(dir);
	}
}

static int
attach_pinned(
    struct attacher *at, int dir, struct task task, struct fault *fault)
{
	struct tracked_task *tracked = tracker_find(at->tracker, task);
	enum thread_check state = THREAD_RUNNING;

	if (at->request.owner != NULL || dir == -1)
		state = check(at, dir, task, fault);
	if (state == THREAD_ENDED) {
		tracker_remove(tracked, machine_now());
		return (0);
	}
	if (state == THREAD_FAILED) {
		if (fault->kind != FAULT_DENIED || find_asked(at, task) != NULL)
			return (-1);
		tracker_mark_uncounted(tracked, GAP_PRIVILEGED_EXEC);
		return (0);
	}
	/* Opening reads the side-band, which must find the thread so marked. */
	at->progress.list_again |= tracked->listed;
	tracked->origin = task.tid;
	tracked->attached_at = UINT64_MAX;
	tracker_set_cover(tracked, COVER_UNPROVEN);
	at->progress.attached++;
	if (add_counters(at, task, fault) == -1)
		return (-1);
	if ((tracked = tracker_find(at->tracker, task)) != NULL)
		tracked->attached_at = perf_ring_now() + perf_ring_offset();
	state = check(at, dir, task, fault);
	if (state == THREAD_FAILED && fault->kind != FAULT_DENIED)
		return (-1);
	at->tracker->spoiled |= state == THREAD_FAILED;
	if (state == THREAD_ENDED)
		undo_ended(at, task);
	else if (state == THREAD_ASLEEP || !at->tracker->inherit)
		proof_accept(at->tracker, task);
	return (0);
}

static int
attach_next(struct attacher *at, struct fault *fault)
{
	const struct attach_request *request = &at->request;
	struct task task = TAILQ_FIRST(&at->tracker->tasks[COVER_NONE])->task;
	size_t threads = request->tasks->count + 1;
	int dir, result;

	/*
	 * Once the countable events are known, refuse too large a target early.
	 */
	if (at->progress.attached == 1 && at->tracker->count > threads)
		threads = at->tracker->count;
	if (request->reserve(request->arg, threads, fault) == -1)
		return (-1);
	dir = thread_open(task);
	result = attach_pinned(at, dir, task, fault);
	if (dir != -1)
		close(dir);
	return (result);
}

/* Looks again at a few of the threads that were running when attached. */
static void
seek_proofs(struct attacher *at, bool sample)
{
	struct tracked_task *tracked;
	struct fault ignored;

	proofs_collect(&at->proofs, at->tracker);
	for (int n = 0; n < 8 &&
	     (tracked = TAILQ_FIRST(&at->tracker->tasks[COVER_UNPROVEN])) !=
		 NULL;
	     n++) {
		struct task task = tracked->task;
		int dir = thread_open(task);
		enum thread_check state = check(at, dir, task, &ignored);

		if (dir != -1)
			close(dir);
		tracker_set_cover(tracked, COVER_UNPROVEN); /* to the back */
		if (state == THREAD_ASLEEP || state == THREAD_ENDED)
			proof_accept(at->tracker, task);
		else if (sample)
			proofs_add(&at->proofs, tracked);
	}
}

/*
 * All known threads have been attached.  Returns whether any doubt is left. The
 * pause lets them run, even if they share the daemon's CPU.
 */
static bool
settle(struct attacher *at, uint64_t now)
{
	static const struct timespec pause = { 0, 20000 };
	struct progress *progress = &at->progress;
	struct tracked_task *mixed =
	    TAILQ_FIRST(&at->tracker->tasks[COVER_MIXED]);
	bool first = progress->settling_since == 0;

	if (mixed == NULL && TAILQ_EMPTY(&at->tracker->tasks[COVER_UNPROVEN]))
		return (false);
	if (first)
		progress->settling_since = now;
	if (mixed == NULL || progress->mixed_since == 0)
		progress->mixed_since = mixed != NULL ? now : 0;
	if (now - progress->settling_since > SETTLING_NS)
		return (false);
	if (mixed != NULL && now - progress->mixed_since > MIXED_NS) {
		remove_counters(at, mixed->origin);
		progress->mixed_since = 0;
	} else {
		nanosleep(&pause, NULL);
		seek_proofs(at, !first);
	}
	return (true);
}

/* Does the next small thing.  Returns 0 if there is nothing left. */
static int
advance(struct attacher *at, uint64_t now, struct fault *fault)
{
	struct progress *progress = &at->progress;

	if (!progress->begun)
		return (begin(at, fault) == -1 ? -1 : 1);
	sideband_drain();
	if (at->tracker->spoiled) {
		if (++at->tries == TRIES_MAX)
			return (fail(fault, FAULT_BUSY, ATTACH_TOO_FAST));
		attacher_restart(at);
		return (1);
	}
	if (search_has_more(&at->search))
		return (search_step(&at->search, fault) == -1 ? -1 : 1);
	if (progress->attached > 2 * at->search.found + ATTACHES_SPARE)
		return (0);
	if (!TAILQ_EMPTY(&at->tracker->tasks[COVER_NONE]))
		return (attach_next(at, fault) == -1 ? -1 : 1);
	/* A listing can miss threads, so it is repeated until it finds none. */
	if (progress->list_again && at->tracker->inherit) {
		if (++progress->listings == LISTINGS_MAX) {
			at->tracker->lasting_gap = at->tracker->status.doubt =
			    GAP_ATTACH_MISSED;
			return (0);
		}
		progress->list_again = false;
		at->search.next = 0;
		return (1);
	}
	return (settle(at, now));
}

int
attacher_step(struct attacher *at, struct fault *fault)
{
	uint64_t began = perf_ring_now(), now = began;
	int result;

	while ((result = advance(at, now, fault)) == 1)
		if ((now = perf_ring_now()) - began > STEP_NS)
			return (1);
	if (result == 0 && !at->progress.opened)
		result = at->tracker->count > 0 ?
		    fail(fault, FAULT_DENIED,
			"its processes are no longer yours") :
		    fail(fault, FAULT_NO_TARGET, "its processes have ended");
	if (result == -1)
		attacher_restart(at);
	if (result == 0)
		finish(at);
	return (result);
}
