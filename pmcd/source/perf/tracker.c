/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Follows the tasks of each session on Linux, from the side-band records.
 *
 * When a task gains privilege at an exec, the kernel silently detaches its
 * events.  The only sign is in the side-band: that exec is followed by an exit
 * record, while every other exec is followed by the program's mapping.
 */

#include <sys/syscall.h>

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/machine.h"
#include "source/perf/tracker.h"

#define GAP_RECORDS_LOST                                                        \
	"pmcd missed some forks and execs, so it cannot vouch that no process " \
	"went uncounted"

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

/* An attach relies on the records too, so it begins again. */
static void
note_loss(struct tracker *tracker)
{
	tracker->lasting_gap = tracker->status.doubt = GAP_RECORDS_LOST;
	tracker->spoiled = true;
}

static void
note_change(struct tracker *tracker, struct task task)
{
	if (tracker->target->whole && task.pid != task.tid &&
	    tracker->count > 0)
		return;
	tracker->status.changes++;
	if (tracker->notify != NULL)
		tracker->notify(tracker->notify_arg);
}

struct tracked_task *
tracker_find(struct tracker *tracker, struct task task)
{
	struct tracked_task key = { .task = task, .tracker = tracker };

	return (RB_FIND(tracked_tree, &tree, &key));
}

bool
tracker_has_process(struct tracker *tracker, pid_t pid)
{
	struct tracked_task key = { .task.pid = pid }, *tracked;

	for (tracked = RB_NFIND(tracked_tree, &tree, &key);
	     tracked != NULL && tracked->task.pid == pid;
	     tracked = RB_NEXT(tracked_tree, &tree, tracked))
		if (tracked->tracker == tracker)
			return (true);
	return (false);
}

struct tracked_task *
tracker_add(struct tracker *tracker, struct task task, enum cover cover)
{
	struct tracked_task *tracked = NULL;

	assert(tracker_find(tracker, task) == NULL);
	if (tracker->count < TASKS_MAX)
		tracked = malloc(sizeof(*tracked));
	if (tracked == NULL) {
		note_loss(tracker);
		return (NULL);
	}
	*tracked = (struct tracked_task){
		.task = task, .tracker = tracker, .cover = cover
	};
	RB_INSERT(tracked_tree, &tree, tracked);
	TAILQ_INSERT_TAIL(&tracker->tasks[cover], tracked, link);
	tracker->count++;
	note_change(tracker, task);
	return (tracked);
}

void
tracker_remove(struct tracked_task *tracked, uint64_t time_ns)
{
	struct tracker *tracker = tracked->tracker;

	assert(tracker->count > 0);
	if (tracked->cover == COVER_UNCOUNTED)
		note_uncounted(tracker);
	tracker->count--;
	tracker->last_exit = time_ns;
	note_change(tracker, tracked->task);
	RB_REMOVE(tracked_tree, &tree, tracked);
	TAILQ_REMOVE(&tracker->tasks[tracked->cover], tracked, link);
	free(tracked);
}

void
tracker_set_cover(struct tracked_task *tracked, enum cover cover)
{
	struct tracker *tracker = tracked->tracker;

	TAILQ_REMOVE(&tracker->tasks[tracked->cover], tracked, link);
	tracked->cover = cover;
	TAILQ_INSERT_TAIL(&tracker->tasks[cover], tracked, link);
}

void
tracker_mark_uncounted(struct tracked_task *tracked, const char *cause)
{
	tracker_set_cover(tracked, COVER_UNCOUNTED);
	tracked->tracker->status.uncounted_cause = cause;
	note_uncounted(tracked->tracker);
}

/*
 * A fork copies the parent's events early, and writes its record late.  So the
 * first fork to end after the parent was attached may have missed some.
 */
static void
on_fork(struct tracked_task *parent, const struct record *record)
{
	struct tracker *tracker = parent->tracker;
	struct tracked_task *child = tracker_find(tracker, record->task);
	enum cover cover =
	    parent->cover == COVER_UNPROVEN ? COVER_MIXED : parent->cover;

	if (child == NULL &&
	    (child = tracker_add(tracker, record->task, COVER_NONE)) == NULL)
		return;
	/*
	 * A thread can be listed, and even attached, before its record comes.
	 */
	if (child->attached_at != 0 && tracker->attaching) {
		tracker->spoiled |= cover != COVER_NONE;
		return;
	}
	child->origin = parent->origin;
	child->listed = false;
	tracker_set_cover(child, cover);
	if (cover == COVER_MIXED && !tracker->attaching) {
		tracker_mark_uncounted(child, GAP_ATTACH_MISSED);
		tracker->status.doubt = GAP_ATTACH_MISSED;
	}
}

/*
 * Counters that are attached just after a setuid exec stay on the program, and
 * those that wait for an exec may miss one that comes while they are opened.
 */
static void
on_exec(struct tracked_task *tracked, const struct record *record)
{
	struct tracker *tracker = tracked->tracker;
	struct tracked_task old = *tracked;

	tracker->spoiled |=
	    tracker->target->on_exec || record->time_ns <= old.attached_at;
	if (tracker->status.exec_at == 0)
		tracker->status.exec_at = record->time_ns;
	/* Whichever thread executes a program takes over the leader's id. */
	if (old.task.tid != record->task.tid) {
		tracker_remove(tracked, record->time_ns);
		if ((tracked = tracker_find(tracker, record->task)) != NULL)
			tracker_remove(tracked, record->time_ns);
		if ((tracked = tracker_add(tracker, record->task, old.cover)) ==
		    NULL)
			return;
		tracked->origin = old.origin;
	}
	tracked->executing = tracked->cover != COVER_UNCOUNTED;
}

static void
on_exit_record(struct tracked_task *tracked, const struct record *record)
{
	if (tracked->executing) {
		tracked->executing = false;
		tracker_mark_uncounted(tracked, GAP_PRIVILEGED_EXEC);
	} else if (tracked->cover != COVER_UNCOUNTED || reports_uncounted) {
		tracker_remove(tracked, record->time_ns);
	}
}

static void
apply_record(struct tracked_task *tracked, const struct record *record)
{
	if (record->kind == PROTO_RECORD_FORK && tracked->tracker->inherit)
		on_fork(tracked, record);
	/*
	 * Whatever it has finished since it was attached, it is past any fork.
	 */
	if (tracked->cover == COVER_UNPROVEN &&
	    record->time_ns > tracked->attached_at &&
	    record->kind != PROTO_RECORD_COMM)
		tracker_set_cover(tracked, COVER_FULL);
	if (record->kind == PROTO_RECORD_EXEC)
		on_exec(tracked, record);
	else if (record->kind == PROTO_RECORD_MAP)
		tracked->executing = false;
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
				note_loss(tracker);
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
		/* An exec can free the leader's entry, so go on by key. */
		struct tracked_task place = *tracked;

		apply_record(tracked, record);
		place.tracker = (struct tracker *)((char *)place.tracker + 1);
		next = RB_NFIND(tracked_tree, &tree, &place);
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

	if (tracker == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	if (sideband_subscribe(&tracker->subscription, tasks->on_exec, fault) ==
	    -1) {
		free(tracker);
		return (NULL);
	}
	/* The tracker must not see what its tasks did before now. */
	sideband_drain();
	tracker->target = tasks;
	tracker->inherit = tasks->inherit;
	for (int cover = 0; cover < COVERS; cover++)
		TAILQ_INIT(&tracker->tasks[cover]);
	LIST_INSERT_HEAD(&trackers, tracker, link);
	return (tracker);
}

void
tracker_close(struct tracker *tracker)
{
	struct tracked_task *tracked, *next;

	tracker->notify = NULL;
	for (int cover = 0; cover < COVERS; cover++)
		TAILQ_FOREACH_SAFE(tracked, &tracker->tasks[cover], link, next)
			tracker_remove(tracked, 0);
	assert(tracker->count == 0);
	LIST_REMOVE(tracker, link);
	sideband_unsubscribe(&tracker->subscription);
	free(tracker);
}

void
tracker_notify(struct tracker *tracker, void (*notify)(void *), void *arg)
{
	tracker->notify = notify;
	tracker->notify_arg = arg;
	if (notify != NULL)
		sideband_want_promptly(&tracker->subscription);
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
	for (int cover = tracker->lasting_gap != NULL ? 0 : COVER_UNCOUNTED;
	     cover < COVERS; cover++)
		TAILQ_FOREACH_SAFE(tracked, &tracker->tasks[cover], link, next)
			if (syscall(SYS_tgkill, tracked->task.pid,
				tracked->task.tid, 0) == -1 &&
			    errno == ESRCH)
				tracker_remove(tracked, now);
}

const struct tracker_status *
tracker_status(struct tracker *tracker)
{
	bool uncounted;

	sideband_drain();
	uncounted = !TAILQ_EMPTY(&tracker->tasks[COVER_UNCOUNTED]);
	if (tracker->lasting_gap != NULL)
		note_gap(tracker, tracker->lasting_gap);
	if (uncounted)
		note_uncounted(tracker);
	if (tracker->lasting_gap != NULL || uncounted)
		prune(tracker);
	if (tracker->count == 0 && !tracker->attaching) {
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
	for (int cover = 0; cover < COVERS; cover++)
		TAILQ_FOREACH(tracked, &tracker->tasks[cover], link)
			(*list)[(*count)++] = tracked->task;
	return (0);
}
