/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Follows the tasks of each session on Linux, from the side-band records.
 *
 * When a task gains privilege at an exec, the kernel silently detaches its
 * events.  The only sign is in the side-band: that exec is followed by an exit
 * record, while every other exec is followed by the program's mapping.
 */

#include <sys/queue.h>
#include <sys/syscall.h>
#include <sys/tree.h>

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/machine.h"
#include "os/process.h"
#include "source/perf/sideband.h"
#include "source/tracker.h"

#define GAP_RECORDS_LOST                                                        \
	"pmcd missed some forks and execs, so it cannot vouch that no process " \
	"went uncounted"

/* One tracker's record of one thread. */
struct tracked_task {
	RB_ENTRY(tracked_task) node;
	LIST_ENTRY(tracked_task) link;
	struct task task;
	struct tracker *tracker;
	enum {
		COUNTED,
		EXECUTING,
		UNCOUNTED
	} state;
	bool listed;  /* used only within tracker_keep_only() */
	bool initial; /* it existed when the tracker was opened */
};

struct tracker {
	LIST_ENTRY(tracker) link;
	LIST_HEAD(, tracked_task) tasks;
	size_t count;
	size_t uncounted; /* how many tasks are UNCOUNTED */
	bool inherit;
	bool marked, maybe_privileged; /* for tracker_saw_no_privilege_gain() */
	const char *lasting_gap; /* unless NULL, every status reports it */
	uint64_t last_exit;
	uint64_t pruned_at;
	struct sideband_subscription subscription;
	struct tracker_status status;
};

static RB_HEAD(tracked_tree, tracked_task) tree = RB_INITIALIZER(&tree);
static LIST_HEAD(, tracker) trackers = LIST_HEAD_INITIALIZER(trackers);
static bool reports_uncounted; /* the side-band still covers such tasks */

static int
compare(const struct tracked_task *a, const struct tracked_task *b)
{
	if (a->task.pid != b->task.pid)
		return (a->task.pid < b->task.pid ? -1 : 1);
	if (a->task.tid != b->task.tid)
		return (a->task.tid < b->task.tid ? -1 : 1);
	if (a->tracker != b->tracker)
		return ((uintptr_t)a->tracker < (uintptr_t)b->tracker ? -1 : 1);
	return (0);
}

RB_PROTOTYPE(tracked_tree, tracked_task, node, compare)
RB_GENERATE(tracked_tree, tracked_task, node, compare)

static void
add_task(struct tracker *tracker, struct task task, int state)
{
	struct tracked_task *tracked = NULL;

	if (tracker->count < TASKS_MAX)
		tracked = malloc(sizeof(*tracked));
	if (tracked == NULL) {
		tracker_note_gap(tracker, GAP_RECORDS_LOST);
		return;
	}
	*tracked = (struct tracked_task){
		.task = task, .tracker = tracker, .state = state
	};
	if (RB_INSERT(tracked_tree, &tree, tracked) != NULL) {
		free(tracked);
		return;
	}
	LIST_INSERT_HEAD(&tracker->tasks, tracked, link);
	tracker->count++;
	tracker->uncounted += state == UNCOUNTED;
}

static void
note_gap(struct tracker *tracker, const char *cause)
{
	tracker->status.gaps++;
	tracker->status.gap = cause;
}

static void
note_uncounted(struct tracker *tracker)
{
	tracker->status.uncounted++;
	note_gap(tracker, tracker->status.uncounted_cause);
}

static void
remove_task(struct tracked_task *tracked, uint64_t time_ns)
{
	struct tracker *tracker = tracked->tracker;

	assert(tracker->count > 0 && tracker->uncounted <= tracker->count);
	if (tracked->state == UNCOUNTED) {
		note_uncounted(tracker);
		tracker->uncounted--;
	}
	tracker->count--;
	tracker->last_exit = time_ns;
	RB_REMOVE(tracked_tree, &tree, tracked);
	LIST_REMOVE(tracked, link);
	free(tracked);
}

static void
mark_uncounted(struct tracked_task *tracked, const char *cause)
{
	assert(tracked->state != UNCOUNTED);
	tracked->state = UNCOUNTED;
	tracked->tracker->uncounted++;
	tracked->tracker->status.uncounted_cause = cause;
	note_uncounted(tracked->tracker);
}

static void
on_exec(struct tracked_task *tracked, const struct record *record)
{
	struct tracker *tracker = tracked->tracker;
	int state = tracked->state == UNCOUNTED ? UNCOUNTED : EXECUTING;

	if (tracker->status.exec_at == 0)
		tracker->status.exec_at = record->time_ns;
	/* Whichever thread executes a program takes over the leader's id. */
	remove_task(tracked, record->time_ns);
	add_task(tracker, record->task, state);
}

static void
on_exit_record(struct tracked_task *tracked, const struct record *record)
{
	/* An initial task may have been within an exec at the opening. */
	tracked->tracker->maybe_privileged |= tracked->state == EXECUTING ||
	    (tracked->initial && !tracked->tracker->marked);
	if (tracked->state == EXECUTING)
		mark_uncounted(tracked, GAP_PRIVILEGED_EXEC);
	else if (tracked->state == COUNTED || reports_uncounted)
		remove_task(tracked, record->time_ns);
}

static void
apply_record(struct tracked_task *tracked, const struct record *record)
{
	if (record->kind == PROTO_RECORD_FORK && tracked->tracker->inherit)
		add_task(tracked->tracker, record->task,
		    tracked->state == UNCOUNTED ? UNCOUNTED : COUNTED);
	else if (record->kind == PROTO_RECORD_EXEC)
		on_exec(tracked, record);
	else if (record->kind == PROTO_RECORD_MAP &&
	    tracked->state == EXECUTING)
		tracked->state = COUNTED;
	else if (record->kind == PROTO_RECORD_EXIT)
		on_exit_record(tracked, record);
}

static void
on_record(const struct record *record)
{
	struct tracked_task key = { .task = record->task }, *tracked, *next;
	bool any_thread = record->kind == PROTO_RECORD_EXEC;
	struct tracker *tracker;

	if (record->kind == PROTO_RECORD_LOST) {
		LIST_FOREACH(tracker, &trackers, link)
			if (tracker->count > 0 ||
			    tracker->last_exit >= record->time_ns)
				tracker_note_gap(tracker, GAP_RECORDS_LOST);
		return;
	}
	if (record->kind == PROTO_RECORD_FORK)
		key.task = record->parent;
	if (any_thread)
		key.task.tid = 0;
	for (tracked = RB_NFIND(tracked_tree, &tree, &key);
	     tracked != NULL && tracked->task.pid == key.task.pid &&
	     (any_thread || tracked->task.tid == key.task.tid);
	     tracked = next) {
		next = RB_NEXT(tracked_tree, &tree, tracked);
		apply_record(tracked, record);
	}
}

void
tracker_init(struct event_base *base, bool everywhere)
{
	reports_uncounted = everywhere;
	sideband_init(base, everywhere, on_record);
}

struct tracker *
tracker_open(const struct tasks *tasks, struct fault *fault)
{
	struct tracker *tracker = calloc(1, sizeof(*tracker));
	struct tracked_task *tracked;

	if (tracker == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	if (sideband_subscribe(&tracker->subscription, tasks, fault) == -1) {
		free(tracker);
		return (NULL);
	}
	/* The tracker must not see what these tasks did before now. */
	sideband_drain();
	tracker->inherit = tasks->inherit;
	for (size_t i = 0; i < tasks->count; i++)
		add_task(tracker, tasks->list[i], COUNTED);
	LIST_FOREACH(tracked, &tracker->tasks, link)
		tracked->initial = true;
	LIST_INSERT_HEAD(&trackers, tracker, link);
	return (tracker);
}

void
tracker_close(struct tracker *tracker)
{
	struct tracked_task *tracked, *next;

	LIST_FOREACH_SAFE(tracked, &tracker->tasks, link, next)
		remove_task(tracked, 0);
	assert(tracker->count == 0 && tracker->uncounted == 0);
	LIST_REMOVE(tracker, link);
	sideband_unsubscribe(&tracker->subscription);
	free(tracker);
}

/*
 * Finds the exits that the side-band may not have reported.  One such is the
 * exit of a task that dies within an exec, which looks like a gain of
 * privilege.
 */
static void
prune(struct tracker *tracker)
{
	uint64_t now = machine_now();
	struct tracked_task *tracked, *next;

	if (now - tracker->pruned_at < tracker->count * (NS_PER_MS / 10))
		return;
	tracker->pruned_at = now;
	LIST_FOREACH_SAFE(tracked, &tracker->tasks, link, next)
		if (syscall(SYS_tgkill, tracked->task.pid, tracked->task.tid,
			0) == -1 &&
		    errno == ESRCH)
			remove_task(tracked, now);
}

const struct tracker_status *
tracker_status(struct tracker *tracker)
{
	sideband_drain();
	if (tracker->lasting_gap != NULL)
		note_gap(tracker, tracker->lasting_gap);
	if (tracker->uncounted > 0)
		note_uncounted(tracker);
	if (tracker->lasting_gap != NULL || tracker->uncounted > 0)
		prune(tracker);
	if (tracker->count == 0) {
		tracker->status.ended_at = tracker->last_exit;
		/* The session may last, and the side-band slows each exec. */
		sideband_unsubscribe(&tracker->subscription);
	}
	return (&tracker->status);
}

int
tracker_tasks(struct tracker *tracker, struct task **list, size_t *count,
    struct fault *fault)
{
	struct tracked_task *tracked;

	sideband_drain();
	*count = 0;
	if ((*list = calloc(tracker->count + 1, sizeof(**list))) == NULL)
		return (fail_memory(fault));
	LIST_FOREACH(tracked, &tracker->tasks, link)
		if (tracked->state != UNCOUNTED)
			(*list)[(*count)++] = tracked->task;
	return (0);
}

bool
tracker_saw_no_privilege_gain(struct tracker *tracker)
{
	sideband_drain();
	return (!tracker->maybe_privileged);
}

void
tracker_mark(struct tracker *tracker)
{
	sideband_drain();
	tracker->marked = true;
	tracker->maybe_privileged = false;
}

void
tracker_keep_only(struct tracker *tracker, const struct task *list,
    size_t count, const char *cause)
{
	struct tracked_task key = { .tracker = tracker }, *tracked;

	sideband_drain();
	for (size_t i = 0; i < count; i++) {
		key.task = list[i];
		if ((tracked = RB_FIND(tracked_tree, &tree, &key)) != NULL)
			tracked->listed = true;
	}
	LIST_FOREACH(tracked, &tracker->tasks, link) {
		if (!tracked->listed && tracked->state != UNCOUNTED)
			mark_uncounted(tracked, cause);
		tracked->listed = false;
	}
}

void
tracker_ignore_new_tasks(struct tracker *tracker)
{
	tracker->inherit = false;
}

void
tracker_note_gap(struct tracker *tracker, const char *cause)
{
	tracker->lasting_gap = cause;
	tracker->maybe_privileged = true;
}
