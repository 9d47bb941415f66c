/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Each watch has a kqueue, which follows processes through fork, exec and exit.
 * It says nothing of threads, so a target of single threads is polled for its
 * end, and what those threads create is not followed.
 */

#include <sys/param.h>
#include <sys/event.h>
#include <sys/tree.h>

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/freebsd/kinfo.h"
#include "source/rusage/tracker.h"
#include "os/machine.h"
#include "os/process.h"

#define NEWS_MAX 256
#define ROUNDS_MAX 16 /* so that a storm of forks cannot hold the daemon */

#define UNFOLLOWED "pmcd could not follow a fork, so a process may be uncounted"

/* A process, or with a tid one thread of it. */
struct member {
	RB_ENTRY(member) node;
	struct task task;
	pid_t parent; /* 0 if it is not a member */
	bool escaped;
	struct spender spender;
};

struct tracker {
	RB_HEAD(member_tree, member) members;
	size_t escaped;
	int queue;
	struct event *event;
	bool whole, inherit;
	bool unsure;	   /* for tracker_saw_no_privilege_gain() */
	struct peer owner; /* of every first task; root if there is none */
	const char *doubt;
	struct account account;
	struct tracker_status status;
};

static struct event_base *loop;

static int
compare(const struct member *a, const struct member *b)
{
	return (a->task.pid != b->task.pid ? a->task.pid - b->task.pid :
					     a->task.tid - b->task.tid);
}

RB_GENERATE_STATIC(member_tree, member, node, compare)

/* A process's first member, or NULL. */
static struct member *
find(struct tracker *tracker, pid_t pid)
{
	struct member key = { .task = { pid, 0 } };
	struct member *member = RB_NFIND(member_tree, &tracker->members, &key);

	return (member != NULL && member->task.pid == pid ? member : NULL);
}

static struct member *
add_member(struct tracker *tracker, struct task task)
{
	struct member *member = calloc(1, sizeof(*member));

	if (member == NULL) {
		tracker->doubt = UNFOLLOWED;
		return (NULL);
	}
	member->task = task;
	if (RB_INSERT(member_tree, &tracker->members, member) == NULL)
		return (member);
	free(member);
	return (NULL);
}

static int
look(const struct member *member, struct kinfo_proc *row)
{
	if (member->task.tid == 0)
		return (kinfo_process(member->task.pid, row));
	if (kinfo_thread(member->task.tid, row) == -1)
		return (-1);
	return (row->ki_pid == member->task.pid ? 0 : -1);
}

static void
escape(struct tracker *tracker, struct member *member, const char *cause)
{
	tracker->escaped += !member->escaped;
	tracker->unsure |= !member->escaped;
	member->escaped = true;
	tracker->status.escape = tracker->status.gap = cause;
	tracker->status.escapes++;
	tracker->status.gaps++;
}

/*
 * A zombie's row adds its last thread's faults and switches to a total that
 * already has them.
 */
static bool
read_zombie(pid_t pid, struct usage *final, uint64_t *children_ns)
{
	struct kinfo_proc row, *last;
	size_t count;
	bool found;

	if (kinfo_process(pid, &row) == -1 || row.ki_stat != SZOMB ||
	    (last = kinfo_threads(pid, &count)) == NULL)
		return (false);
	*final = kinfo_usage(&row);
	*children_ns = kinfo_ns(row.ki_childtime);
	found = count == 1 && last->ki_stat == SZOMB;
	for (int k = USAGE_TIME + 1; found && k < USAGE_KINDS; k++)
		final->of[k] -= MIN(final->of[k], kinfo_usage(last).of[k]);
	free(last);
	return (found);
}

static void
end_member(struct tracker *tracker, struct member *member)
{
	struct member *parent = find(tracker, member->parent);
	uint64_t children_ns = 0;
	struct usage final;
	bool found = tracker->whole && !member->escaped &&
	    read_zombie(member->task.pid, &final, &children_ns);

	account_settle(&tracker->account, &member->spender,
	    parent != NULL ? &parent->spender : NULL, found ? &final : NULL,
	    children_ns);
	if (member->escaped) {
		escape(tracker, member, tracker->status.escape);
		tracker->escaped--;
	}
	free(RB_REMOVE(member_tree, &tracker->members, member));
	if (RB_EMPTY(&tracker->members))
		tracker->status.ended_at = machine_now();
}

const struct peer *
watch_owner(const struct tracker *tracker)
{
	return (tracker->owner.uid != 0 ? &tracker->owner : NULL);
}

/*
 * News comes late.  By then a setuid program may have forked, or have lost its
 * mark by taking its new ids for good and executing another.
 */
static bool
has_left_owner(const struct tracker *tracker, pid_t pid)
{
	struct kinfo_proc row;

	return (watch_owner(tracker) != NULL && kinfo_process(pid, &row) == 0 &&
	    kinfo_objection(&row, &tracker->owner) != NULL);
}

static void
on_child(struct tracker *tracker, pid_t pid, pid_t parent_pid)
{
	const struct member *parent = find(tracker, parent_pid);
	struct member *child;

	if (!tracker->inherit ||
	    (child = add_member(tracker, (struct task){ pid, 0 })) == NULL)
		return;
	tracker->status.ended_at = 0;
	child->spender.complete = true;
	child->parent = parent != NULL ? parent_pid : 0;
	if (parent != NULL && parent->escaped)
		escape(tracker, child, tracker->status.escape);
	else if (has_left_owner(tracker, pid))
		escape(tracker, child, GAP_PRIVILEGED_EXEC);
}

static void
on_news(struct tracker *tracker, const struct kevent *news)
{
	struct member *member = find(tracker, news->ident);
	struct kinfo_proc row;

	if (member == NULL)
		return;
	if ((news->fflags & NOTE_TRACKERR) != 0)
		tracker->doubt = UNFOLLOWED;
	if ((news->fflags & NOTE_EXEC) != 0) {
		if (tracker->status.exec_at == 0)
			tracker->status.exec_at = machine_now();
		if ((kinfo_process(news->ident, &row) == 0 &&
			kinfo_is_protected(&row)) ||
		    has_left_owner(tracker, news->ident))
			escape(tracker, member, GAP_PRIVILEGED_EXEC);
	}
	if ((news->fflags & NOTE_EXIT) != 0)
		while ((member = find(tracker, news->ident)) != NULL)
			end_member(tracker, member);
}

/*
 * News is in the order of each process's first item.  So births are taken
 * first, and the rest backwards, which puts a child's exit before its parent's.
 */
static void
drain(struct tracker *tracker)
{
	static const struct timespec at_once;
	struct kevent news[NEWS_MAX];
	int count = NEWS_MAX;

	for (int generation = 0; count == NEWS_MAX && generation < ROUNDS_MAX;
	     generation++) {
		count =
		    kevent(tracker->queue, NULL, 0, news, NEWS_MAX, &at_once);
		for (int i = 0; i < count; i++)
			if ((news[i].fflags & NOTE_CHILD) != 0)
				on_child(tracker, news[i].ident, news[i].data);
		for (int i = count - 1; i >= 0; i--)
			on_news(tracker, &news[i]);
	}
}

static void
on_readable(int fd __unused, short what __unused, void *tracker)
{
	drain(tracker);
}

void
tracker_init(struct event_base *base, bool everywhere __unused)
{
	loop = base;
}

/* A task that has just ended is passed over. */
static int
follow(struct tracker *tracker, struct task task, bool on_exec)
{
	struct member key = { .task = {
				  task.pid, tracker->whole ? 0 : task.tid } };
	struct member *member;
	struct kinfo_proc row;
	struct kevent change;

	if (RB_FIND(member_tree, &tracker->members, &key) != NULL)
		return (0);
	EV_SET(&change, task.pid, EVFILT_PROC, EV_ADD,
	    NOTE_EXEC | NOTE_EXIT | (tracker->inherit ? NOTE_TRACK : 0), 0,
	    NULL);
	if (look(&key, &row) == -1 ||
	    kevent(tracker->queue, &change, 1, NULL, 0, NULL) == -1)
		return (errno == ESRCH ? 0 : -1);
	if (RB_EMPTY(&tracker->members))
		tracker->owner =
		    (struct peer){ .uid = row.ki_ruid, .gid = row.ki_rgid };
	if (kinfo_objection(&row, &tracker->owner) != NULL)
		tracker->owner.uid = 0;
	if ((member = add_member(tracker, key.task)) == NULL)
		return (-1);
	member->spender.last = kinfo_usage(&row);
	member->spender.complete =
	    on_exec && tracker->inherit && kinfo_ns(row.ki_childtime) == 0;
	return (0);
}

struct tracker *
tracker_open(const struct tasks *tasks, struct fault *fault)
{
	struct tracker *tracker = malloc(sizeof(*tracker));
	bool good;

	if (tracker == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	*tracker = (struct tracker){ .queue = kqueue(),
		.whole = tasks->whole,
		.inherit = tasks->whole && tasks->inherit };
	if (tracker->queue != -1)
		tracker->event = event_new(loop, tracker->queue,
		    EV_READ | EV_PERSIST, on_readable, tracker);
	good = tracker->event != NULL && event_add(tracker->event, NULL) == 0;
	for (size_t i = 0; good && i < tasks->count; i++)
		good = follow(tracker, tasks->list[i], tasks->on_exec) == 0;
	if (RB_EMPTY(&tracker->members))
		tracker->status.ended_at = machine_now();
	if (good)
		return (tracker);
	fault_set(fault, FAULT_RESOURCES, "cannot follow the target: %s",
	    strerror(errno));
	tracker_close(tracker);
	return (NULL);
}

void
tracker_close(struct tracker *tracker)
{
	struct member *member;

	while ((member = RB_ROOT(&tracker->members)) != NULL)
		free(RB_REMOVE(member_tree, &tracker->members, member));
	if (tracker->event != NULL)
		event_free(tracker->event);
	if (tracker->queue != -1)
		close(tracker->queue);
	free(tracker);
}

/* A process that is found dead has news in the queue; a thread has none. */
static void
read_members(struct tracker *tracker)
{
	struct member *member, *next;
	struct kinfo_proc row;

	RB_FOREACH_SAFE(member, member_tree, &tracker->members, next) {
		if (look(member, &row) == 0 && row.ki_stat != SZOMB) {
			struct usage usage = kinfo_usage(&row);

			if (!member->escaped)
				account_charge(&tracker->account,
				    &member->spender, &usage);
		} else if (!tracker->whole) {
			end_member(tracker, member);
		}
	}
}

const struct account *
watch_account(struct tracker *tracker)
{
	drain(tracker);
	read_members(tracker);
	drain(tracker);
	return (&tracker->account);
}

bool
watch_holds(struct tracker *tracker, pid_t pid)
{
	const struct member *member;

	drain(tracker);
	return ((member = find(tracker, pid)) != NULL && !member->escaped);
}

const struct tracker_status *
tracker_status(struct tracker *tracker)
{
	struct tracker_status *status = &tracker->status;

	drain(tracker);
	if (!tracker->whole)
		read_members(tracker);
	status->escapes += tracker->escaped > 0;
	if (tracker->doubt != NULL || tracker->escaped > 0) {
		status->gaps++;
		status->gap =
		    tracker->escaped > 0 ? status->escape : tracker->doubt;
	}
	return (status);
}

static int
list_threads(
    const struct member *member, struct tasks *all, struct fault *fault)
{
	size_t count;
	struct kinfo_proc *rows = kinfo_threads(member->task.pid, &count);
	int result = 0;

	for (size_t i = 0; result == 0 && i < count; i++)
		if (member->task.tid == 0 || member->task.tid == rows[i].ki_tid)
			result = tasks_append(all,
			    (struct task){ member->task.pid, rows[i].ki_tid },
			    fault);
	free(rows);
	return (result);
}

int
tracker_tasks(struct tracker *tracker, struct task **list, size_t *count,
    struct fault *fault)
{
	struct tasks all = { 0 };
	struct member *member;

	drain(tracker);
	RB_FOREACH(member, member_tree, &tracker->members) {
		if (!member->escaped &&
		    list_threads(member, &all, fault) == -1) {
			free(all.list);
			return (-1);
		}
	}
	*list = all.list;
	*count = all.count;
	return (0);
}

bool
tracker_saw_no_privilege_gain(struct tracker *tracker)
{
	drain(tracker);
	return (!tracker->unsure);
}

void
tracker_mark(struct tracker *tracker)
{
	drain(tracker);
	tracker->unsure = false;
}

void
tracker_keep_only(struct tracker *tracker, const struct task *list,
    size_t count, const char *cause)
{
	struct member *member;

	drain(tracker);
	RB_FOREACH(member, member_tree, &tracker->members) {
		size_t i = 0;

		while (i < count && list[i].pid != member->task.pid)
			i++;
		if (i == count)
			escape(tracker, member, cause);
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
}
