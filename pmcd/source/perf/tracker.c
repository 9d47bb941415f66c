/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * When a task gains privilege at an exec, the kernel takes its counters away
 * without a word.  The one trace is in the sideband: the exec is followed by an
 * exit record, where every other exec is followed by the program's mapping.
 */

#include <sys/queue.h>
#include <sys/syscall.h>
#include <sys/tree.h>

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "source/perf/sideband.h"
#include "os/machine.h"
#include "os/process.h"
#include "source/tracker.h"

#define LOST_TRACK                                                              \
	"pmcd missed some forks and execs, so it cannot vouch that no process " \
	"went uncounted"

/* One watch's knowledge of one thread. */
struct member {
	RB_ENTRY(member) node;
	LIST_ENTRY(member) link;
	struct task task;
	struct tracker *tracker;
	enum {
		COUNTED,
		EXECUTING,
		UNCOUNTED
	} state;
	bool listed;  /* within tracker_keep_only() */
	bool founder; /* it was there when the watch opened */
};

struct tracker {
	LIST_ENTRY(tracker) link;
	LIST_HEAD(, member) members;
	size_t count;
	size_t escaped; /* members that are UNCOUNTED */
	bool inherit;
	bool marked, unsure; /* for tracker_saw_no_privilege_gain() */
	const char *doubt;
	uint64_t last_exit;
	uint64_t pruned_at;
	struct tap tap;
	struct tracker_status status;
};

static RB_HEAD(member_tree, member) members = RB_INITIALIZER(&members);
static LIST_HEAD(, tracker) watches = LIST_HEAD_INITIALIZER(watches);
static bool sees_escaped; /* the sideband goes on reporting them */

static int
compare(const struct member *a, const struct member *b)
{
	if (a->task.pid != b->task.pid)
		return (a->task.pid < b->task.pid ? -1 : 1);
	if (a->task.tid != b->task.tid)
		return (a->task.tid < b->task.tid ? -1 : 1);
	if (a->tracker != b->tracker)
		return ((uintptr_t)a->tracker < (uintptr_t)b->tracker ? -1 : 1);
	return (0);
}

RB_PROTOTYPE(member_tree, member, node, compare)
RB_GENERATE(member_tree, member, node, compare)

static void
add_member(struct tracker *tracker, struct task task, int state)
{
	struct member *member = NULL;

	if (tracker->count < TASKS_MAX)
		member = malloc(sizeof(*member));
	if (member == NULL) {
		tracker_note_gap(tracker, LOST_TRACK);
		return;
	}
	*member =
	    (struct member){ .task = task, .tracker = tracker, .state = state };
	if (RB_INSERT(member_tree, &members, member) != NULL) {
		free(member);
		return;
	}
	LIST_INSERT_HEAD(&tracker->members, member, link);
	tracker->count++;
	tracker->escaped += state == UNCOUNTED;
}

static void
note_gap(struct tracker *tracker, const char *cause)
{
	tracker->status.gaps++;
	tracker->status.gap = cause;
}

static void
note_escape(struct tracker *tracker)
{
	tracker->status.escapes++;
	note_gap(tracker, tracker->status.escape);
}

static void
remove_member(struct member *member, uint64_t time)
{
	if (member->state == UNCOUNTED)
		note_escape(member->tracker);
	member->tracker->count--;
	member->tracker->escaped -= member->state == UNCOUNTED;
	member->tracker->last_exit = time;
	RB_REMOVE(member_tree, &members, member);
	LIST_REMOVE(member, link);
	free(member);
}

static void
escape(struct member *member, const char *cause)
{
	member->state = UNCOUNTED;
	member->tracker->escaped++;
	member->tracker->status.escape = cause;
	note_escape(member->tracker);
}

static void
on_exec(struct member *member, const struct news *news)
{
	struct tracker *tracker = member->tracker;
	int state = member->state == UNCOUNTED ? UNCOUNTED : EXECUTING;

	if (tracker->status.exec_at == 0)
		tracker->status.exec_at = news->time;
	/* Whichever thread executes a program takes over the leader's id. */
	remove_member(member, news->time);
	add_member(tracker, news->task, state);
}

static void
on_exit_record(struct member *member, const struct news *news)
{
	/* A founder's exec may have begun before the watch did. */
	member->tracker->unsure |= member->state == EXECUTING ||
	    (member->founder && !member->tracker->marked);
	if (member->state == EXECUTING)
		escape(member, GAP_PRIVILEGED_EXEC);
	else if (member->state == COUNTED || sees_escaped)
		remove_member(member, news->time);
}

static void
tell(struct member *member, const struct news *news)
{
	if (news->kind == NEWS_FORK && member->tracker->inherit)
		add_member(member->tracker, news->task,
		    member->state == UNCOUNTED ? UNCOUNTED : COUNTED);
	else if (news->kind == NEWS_EXEC)
		on_exec(member, news);
	else if (news->kind == NEWS_MAP && member->state == EXECUTING)
		member->state = COUNTED;
	else if (news->kind == NEWS_EXIT)
		on_exit_record(member, news);
}

static void
on_news(const struct news *news)
{
	struct member key = { .task = news->task }, *member, *next;
	bool any_thread = news->kind == NEWS_EXEC;
	struct tracker *tracker;

	if (news->kind == NEWS_LOST) {
		LIST_FOREACH(tracker, &watches, link)
			if (tracker->count > 0 ||
			    tracker->last_exit >= news->time)
				tracker_note_gap(tracker, LOST_TRACK);
		return;
	}
	if (news->kind == NEWS_FORK)
		key.task = news->parent;
	if (any_thread)
		key.task.tid = 0;
	for (member = RB_NFIND(member_tree, &members, &key);
	     member != NULL && member->task.pid == key.task.pid &&
	     (any_thread || member->task.tid == key.task.tid);
	     member = next) {
		next = RB_NEXT(member_tree, &members, member);
		tell(member, news);
	}
}

void
tracker_init(struct event_base *base, bool everywhere)
{
	sees_escaped = everywhere;
	sideband_init(base, everywhere, on_news);
}

struct tracker *
tracker_open(const struct tasks *tasks, struct fault *fault)
{
	struct tracker *tracker = calloc(1, sizeof(*tracker));
	struct member *member;

	if (tracker == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	if (sideband_tap(&tracker->tap, tasks, fault) == -1) {
		free(tracker);
		return (NULL);
	}
	/* What these tasks did before now is not this watch's news. */
	sideband_drain();
	tracker->inherit = tasks->inherit;
	for (size_t i = 0; i < tasks->count; i++)
		add_member(tracker, tasks->list[i], COUNTED);
	LIST_FOREACH(member, &tracker->members, link)
		member->founder = true;
	LIST_INSERT_HEAD(&watches, tracker, link);
	return (tracker);
}

void
tracker_close(struct tracker *tracker)
{
	struct member *member, *next;

	LIST_FOREACH_SAFE(member, &tracker->members, link, next)
		remove_member(member, 0);
	LIST_REMOVE(tracker, link);
	sideband_untap(&tracker->tap);
	free(tracker);
}

/*
 * Finds the exits that the sideband may not have told of.  The exit of a task
 * that dies within an exec is one: it is taken for an escape.
 */
static void
prune(struct tracker *tracker)
{
	uint64_t now = machine_now();
	struct member *member, *next;

	if (now - tracker->pruned_at < tracker->count * (NS_PER_MS / 10))
		return;
	tracker->pruned_at = now;
	LIST_FOREACH_SAFE(member, &tracker->members, link, next)
		if (syscall(SYS_tgkill, member->task.pid, member->task.tid,
			0) == -1 &&
		    errno == ESRCH)
			remove_member(member, now);
}

const struct tracker_status *
tracker_status(struct tracker *tracker)
{
	sideband_drain();
	if (tracker->doubt != NULL)
		note_gap(tracker, tracker->doubt);
	if (tracker->escaped > 0)
		note_escape(tracker);
	if (tracker->doubt != NULL || tracker->escaped > 0)
		prune(tracker);
	if (tracker->count == 0) {
		tracker->status.ended_at = tracker->last_exit;
		/* The session may stay for days, and a tap slows every exec. */
		sideband_untap(&tracker->tap);
	}
	return (&tracker->status);
}

int
tracker_tasks(struct tracker *tracker, struct task **list, size_t *count,
    struct fault *fault)
{
	struct member *member;

	sideband_drain();
	*count = 0;
	if ((*list = calloc(tracker->count + 1, sizeof(**list))) == NULL)
		return (fail_memory(fault));
	LIST_FOREACH(member, &tracker->members, link)
		if (member->state != UNCOUNTED)
			(*list)[(*count)++] = member->task;
	return (0);
}

bool
tracker_saw_no_privilege_gain(struct tracker *tracker)
{
	sideband_drain();
	return (!tracker->unsure);
}

void
tracker_mark(struct tracker *tracker)
{
	sideband_drain();
	tracker->marked = true;
	tracker->unsure = false;
}

void
tracker_keep_only(struct tracker *tracker, const struct task *list,
    size_t count, const char *cause)
{
	struct member key = { .tracker = tracker }, *member;

	sideband_drain();
	for (size_t i = 0; i < count; i++) {
		key.task = list[i];
		if ((member = RB_FIND(member_tree, &members, &key)) != NULL)
			member->listed = true;
	}
	LIST_FOREACH(member, &tracker->members, link) {
		if (!member->listed && member->state != UNCOUNTED)
			escape(member, cause);
		member->listed = false;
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
	tracker->doubt = cause;
	tracker->unsure = true;
}
