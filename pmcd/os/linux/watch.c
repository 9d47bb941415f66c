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

#include "os/linux/sideband.h"
#include "os/machine.h"
#include "os/process.h"
#include "os/watch.h"

#define LOST_TRACK                                                              \
	"pmcd missed some forks and execs, so it cannot vouch that no process " \
	"went uncounted"

/* One watch's knowledge of one thread. */
struct member {
	RB_ENTRY(member) node;
	LIST_ENTRY(member) link;
	struct task task;
	struct watch *watch;
	enum {
		COUNTED,
		EXECUTING,
		UNCOUNTED
	} state;
	bool listed;  /* within watch_disown() */
	bool founder; /* it was there when the watch opened */
};

struct watch {
	LIST_ENTRY(watch) link;
	LIST_HEAD(, member) members;
	size_t count;
	size_t escaped; /* members that are UNCOUNTED */
	bool inherit;
	bool marked, unsure; /* for watch_vouches() */
	const char *doubt;
	uint64_t last_exit;
	uint64_t pruned_at;
	struct tap tap;
	struct watch_status status;
};

static RB_HEAD(member_tree, member) members = RB_INITIALIZER(&members);
static LIST_HEAD(, watch) watches = LIST_HEAD_INITIALIZER(watches);
static bool sees_escaped; /* the sideband goes on reporting them */

static int
compare(const struct member *a, const struct member *b)
{
	if (a->task.pid != b->task.pid)
		return (a->task.pid < b->task.pid ? -1 : 1);
	if (a->task.tid != b->task.tid)
		return (a->task.tid < b->task.tid ? -1 : 1);
	if (a->watch != b->watch)
		return ((uintptr_t)a->watch < (uintptr_t)b->watch ? -1 : 1);
	return (0);
}

RB_PROTOTYPE(member_tree, member, node, compare)
RB_GENERATE(member_tree, member, node, compare)

static void
add_member(struct watch *watch, struct task task, int state)
{
	struct member *member = NULL;

	if (watch->count < PROCESS_THREADS_MAX)
		member = malloc(sizeof(*member));
	if (member == NULL) {
		watch_doubt(watch, LOST_TRACK);
		return;
	}
	*member =
	    (struct member){ .task = task, .watch = watch, .state = state };
	if (RB_INSERT(member_tree, &members, member) != NULL) {
		free(member);
		return;
	}
	LIST_INSERT_HEAD(&watch->members, member, link);
	watch->count++;
	watch->escaped += state == UNCOUNTED;
}

static void
note_gap(struct watch *watch, const char *cause)
{
	watch->status.gaps++;
	watch->status.gap = cause;
}

static void
note_escape(struct watch *watch)
{
	watch->status.escapes++;
	note_gap(watch, watch->status.escape);
}

static void
remove_member(struct member *member, uint64_t time)
{
	if (member->state == UNCOUNTED)
		note_escape(member->watch);
	member->watch->count--;
	member->watch->escaped -= member->state == UNCOUNTED;
	member->watch->last_exit = time;
	RB_REMOVE(member_tree, &members, member);
	LIST_REMOVE(member, link);
	free(member);
}

static void
escape(struct member *member, const char *cause)
{
	member->state = UNCOUNTED;
	member->watch->escaped++;
	member->watch->status.escape = cause;
	note_escape(member->watch);
}

static void
on_exec(struct member *member, const struct news *news)
{
	struct watch *watch = member->watch;
	int state = member->state == UNCOUNTED ? UNCOUNTED : EXECUTING;

	if (watch->status.exec_at == 0)
		watch->status.exec_at = news->time;
	/* Whichever thread executes a program takes over the leader's id. */
	remove_member(member, news->time);
	add_member(watch, news->task, state);
}

static void
on_exit_record(struct member *member, const struct news *news)
{
	/* A founder's exec may have begun before the watch did. */
	member->watch->unsure |= member->state == EXECUTING ||
	    (member->founder && !member->watch->marked);
	if (member->state == EXECUTING)
		escape(member, WATCH_ESCAPED);
	else if (member->state == COUNTED || sees_escaped)
		remove_member(member, news->time);
}

static void
tell(struct member *member, const struct news *news)
{
	if (news->kind == NEWS_FORK && member->watch->inherit)
		add_member(member->watch, news->task,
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
	struct watch *watch;

	if (news->kind == NEWS_LOST) {
		LIST_FOREACH(watch, &watches, link)
			if (watch->count > 0 || watch->last_exit >= news->time)
				watch_doubt(watch, LOST_TRACK);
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
watch_init(struct event_base *base, bool everywhere)
{
	sees_escaped = everywhere;
	sideband_init(base, everywhere, on_news);
}

struct watch *
watch_open(const struct tasks *tasks, struct fault *fault)
{
	struct watch *watch = calloc(1, sizeof(*watch));
	struct member *member;

	if (watch == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	if (sideband_tap(&watch->tap, tasks, fault) == -1) {
		free(watch);
		return (NULL);
	}
	/* What these tasks did before now is not this watch's news. */
	sideband_drain();
	watch->inherit = tasks->inherit;
	for (size_t i = 0; i < tasks->count; i++)
		add_member(watch, tasks->list[i], COUNTED);
	LIST_FOREACH(member, &watch->members, link)
		member->founder = true;
	LIST_INSERT_HEAD(&watches, watch, link);
	return (watch);
}

void
watch_close(struct watch *watch)
{
	struct member *member, *next;

	LIST_FOREACH_SAFE(member, &watch->members, link, next)
		remove_member(member, 0);
	LIST_REMOVE(watch, link);
	sideband_untap(&watch->tap);
	free(watch);
}

/*
 * Finds the exits that the sideband may not have told of.  The exit of a task
 * that dies within an exec is one: it is taken for an escape.
 */
static void
prune(struct watch *watch)
{
	uint64_t now = machine_now();
	struct member *member, *next;

	if (now - watch->pruned_at < watch->count * (NS_PER_MS / 10))
		return;
	watch->pruned_at = now;
	LIST_FOREACH_SAFE(member, &watch->members, link, next)
		if (syscall(SYS_tgkill, member->task.pid, member->task.tid,
			0) == -1 &&
		    errno == ESRCH)
			remove_member(member, now);
}

const struct watch_status *
watch_status(struct watch *watch)
{
	sideband_drain();
	if (watch->doubt != NULL)
		note_gap(watch, watch->doubt);
	if (watch->escaped > 0)
		note_escape(watch);
	if (watch->doubt != NULL || watch->escaped > 0)
		prune(watch);
	if (watch->count == 0) {
		watch->status.ended_at = watch->last_exit;
		/* The session may stay for days, and a tap slows every exec. */
		sideband_untap(&watch->tap);
	}
	return (&watch->status);
}

int
watch_tasks(
    struct watch *watch, struct task **list, size_t *count, struct fault *fault)
{
	struct member *member;

	sideband_drain();
	*count = 0;
	if ((*list = calloc(watch->count + 1, sizeof(**list))) == NULL)
		return (fail_memory(fault));
	LIST_FOREACH(member, &watch->members, link)
		if (member->state != UNCOUNTED)
			(*list)[(*count)++] = member->task;
	return (0);
}

bool
watch_vouches(struct watch *watch)
{
	sideband_drain();
	return (!watch->unsure);
}

void
watch_mark(struct watch *watch)
{
	sideband_drain();
	watch->marked = true;
	watch->unsure = false;
}

void
watch_disown(struct watch *watch, const struct task *list, size_t count,
    const char *cause)
{
	struct member key = { .watch = watch }, *member;

	sideband_drain();
	for (size_t i = 0; i < count; i++) {
		key.task = list[i];
		if ((member = RB_FIND(member_tree, &members, &key)) != NULL)
			member->listed = true;
	}
	LIST_FOREACH(member, &watch->members, link) {
		if (!member->listed && member->state != UNCOUNTED)
			escape(member, cause);
		member->listed = false;
	}
}

void
watch_narrow(struct watch *watch)
{
	watch->inherit = false;
}

void
watch_doubt(struct watch *watch, const char *cause)
{
	watch->doubt = cause;
	watch->unsure = true;
}
