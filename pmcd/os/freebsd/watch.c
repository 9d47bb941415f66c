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
#include "os/freebsd/watch.h"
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

struct watch {
	RB_HEAD(member_tree, member) members;
	size_t escaped;
	int queue;
	struct event *event;
	bool whole, inherit;
	bool unsure;	   /* for watch_vouches() */
	struct peer owner; /* of every first task; root if there is none */
	const char *doubt;
	struct account account;
	struct watch_status status;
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
find(struct watch *watch, pid_t pid)
{
	struct member key = { .task = { pid, 0 } };
	struct member *member = RB_NFIND(member_tree, &watch->members, &key);

	return (member != NULL && member->task.pid == pid ? member : NULL);
}

static struct member *
add_member(struct watch *watch, struct task task)
{
	struct member *member = calloc(1, sizeof(*member));

	if (member == NULL) {
		watch->doubt = UNFOLLOWED;
		return (NULL);
	}
	member->task = task;
	if (RB_INSERT(member_tree, &watch->members, member) == NULL)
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
escape(struct watch *watch, struct member *member, const char *cause)
{
	watch->escaped += !member->escaped;
	watch->unsure |= !member->escaped;
	member->escaped = true;
	watch->status.escape = watch->status.gap = cause;
	watch->status.escapes++;
	watch->status.gaps++;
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
end_member(struct watch *watch, struct member *member)
{
	struct member *parent = find(watch, member->parent);
	uint64_t children_ns = 0;
	struct usage final;
	bool found = watch->whole && !member->escaped &&
	    read_zombie(member->task.pid, &final, &children_ns);

	account_settle(&watch->account, &member->spender,
	    parent != NULL ? &parent->spender : NULL, found ? &final : NULL,
	    children_ns);
	if (member->escaped) {
		escape(watch, member, watch->status.escape);
		watch->escaped--;
	}
	free(RB_REMOVE(member_tree, &watch->members, member));
	if (RB_EMPTY(&watch->members))
		watch->status.ended_at = machine_now();
}

const struct peer *
watch_owner(const struct watch *watch)
{
	return (watch->owner.uid != 0 ? &watch->owner : NULL);
}

/*
 * News comes late.  By then a setuid program may have forked, or have lost its
 * mark by taking its new ids for good and executing another.
 */
static bool
has_left_owner(const struct watch *watch, pid_t pid)
{
	struct kinfo_proc row;

	return (watch_owner(watch) != NULL && kinfo_process(pid, &row) == 0 &&
	    kinfo_objection(&row, &watch->owner) != NULL);
}

static void
on_child(struct watch *watch, pid_t pid, pid_t parent_pid)
{
	const struct member *parent = find(watch, parent_pid);
	struct member *child;

	if (!watch->inherit ||
	    (child = add_member(watch, (struct task){ pid, 0 })) == NULL)
		return;
	watch->status.ended_at = 0;
	child->spender.complete = true;
	child->parent = parent != NULL ? parent_pid : 0;
	if (parent != NULL && parent->escaped)
		escape(watch, child, watch->status.escape);
	else if (has_left_owner(watch, pid))
		escape(watch, child, WATCH_ESCAPED);
}

static void
on_news(struct watch *watch, const struct kevent *news)
{
	struct member *member = find(watch, news->ident);
	struct kinfo_proc row;

	if (member == NULL)
		return;
	if ((news->fflags & NOTE_TRACKERR) != 0)
		watch->doubt = UNFOLLOWED;
	if ((news->fflags & NOTE_EXEC) != 0) {
		if (watch->status.exec_at == 0)
			watch->status.exec_at = machine_now();
		if ((kinfo_process(news->ident, &row) == 0 &&
			kinfo_is_protected(&row)) ||
		    has_left_owner(watch, news->ident))
			escape(watch, member, WATCH_ESCAPED);
	}
	if ((news->fflags & NOTE_EXIT) != 0)
		while ((member = find(watch, news->ident)) != NULL)
			end_member(watch, member);
}

/*
 * News is in the order of each process's first item.  So births are taken
 * first, and the rest backwards, which puts a child's exit before its parent's.
 */
static void
drain(struct watch *watch)
{
	static const struct timespec at_once;
	struct kevent news[NEWS_MAX];
	int count = NEWS_MAX;

	for (int round = 0; count == NEWS_MAX && round < ROUNDS_MAX; round++) {
		count = kevent(watch->queue, NULL, 0, news, NEWS_MAX, &at_once);
		for (int i = 0; i < count; i++)
			if ((news[i].fflags & NOTE_CHILD) != 0)
				on_child(watch, news[i].ident, news[i].data);
		for (int i = count - 1; i >= 0; i--)
			on_news(watch, &news[i]);
	}
}

static void
on_readable(int fd __unused, short what __unused, void *watch)
{
	drain(watch);
}

void
watch_init(struct event_base *base, bool everywhere __unused)
{
	loop = base;
}

/* A task that has just ended is passed over. */
static int
follow(struct watch *watch, struct task task, bool on_exec)
{
	struct member key = { .task = {
				  task.pid, watch->whole ? 0 : task.tid } };
	struct member *member;
	struct kinfo_proc row;
	struct kevent change;

	if (RB_FIND(member_tree, &watch->members, &key) != NULL)
		return (0);
	EV_SET(&change, task.pid, EVFILT_PROC, EV_ADD,
	    NOTE_EXEC | NOTE_EXIT | (watch->inherit ? NOTE_TRACK : 0), 0, NULL);
	if (look(&key, &row) == -1 ||
	    kevent(watch->queue, &change, 1, NULL, 0, NULL) == -1)
		return (errno == ESRCH ? 0 : -1);
	if (RB_EMPTY(&watch->members))
		watch->owner =
		    (struct peer){ .uid = row.ki_ruid, .gid = row.ki_rgid };
	if (kinfo_objection(&row, &watch->owner) != NULL)
		watch->owner.uid = 0;
	if ((member = add_member(watch, key.task)) == NULL)
		return (-1);
	member->spender.last = kinfo_usage(&row);
	member->spender.complete =
	    on_exec && watch->inherit && kinfo_ns(row.ki_childtime) == 0;
	return (0);
}

struct watch *
watch_open(const struct tasks *tasks, struct fault *fault)
{
	struct watch *watch = malloc(sizeof(*watch));
	bool good;

	if (watch == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	*watch = (struct watch){ .queue = kqueue(),
		.whole = tasks->whole,
		.inherit = tasks->whole && tasks->inherit };
	if (watch->queue != -1)
		watch->event = event_new(loop, watch->queue,
		    EV_READ | EV_PERSIST, on_readable, watch);
	good = watch->event != NULL && event_add(watch->event, NULL) == 0;
	for (size_t i = 0; good && i < tasks->count; i++)
		good = follow(watch, tasks->list[i], tasks->on_exec) == 0;
	if (RB_EMPTY(&watch->members))
		watch->status.ended_at = machine_now();
	if (good)
		return (watch);
	fault_set(fault, FAULT_RESOURCES, "cannot follow the target: %s",
	    strerror(errno));
	watch_close(watch);
	return (NULL);
}

void
watch_close(struct watch *watch)
{
	struct member *member;

	while ((member = RB_ROOT(&watch->members)) != NULL)
		free(RB_REMOVE(member_tree, &watch->members, member));
	if (watch->event != NULL)
		event_free(watch->event);
	if (watch->queue != -1)
		close(watch->queue);
	free(watch);
}

/* A process that is found dead has news in the queue; a thread has none. */
static void
read_members(struct watch *watch)
{
	struct member *member, *next;
	struct kinfo_proc row;

	RB_FOREACH_SAFE(member, member_tree, &watch->members, next) {
		if (look(member, &row) == 0 && row.ki_stat != SZOMB) {
			struct usage usage = kinfo_usage(&row);

			if (!member->escaped)
				account_charge(
				    &watch->account, &member->spender, &usage);
		} else if (!watch->whole) {
			end_member(watch, member);
		}
	}
}

const struct account *
watch_account(struct watch *watch)
{
	drain(watch);
	read_members(watch);
	drain(watch);
	return (&watch->account);
}

bool
watch_holds(struct watch *watch, pid_t pid)
{
	const struct member *member;

	drain(watch);
	return ((member = find(watch, pid)) != NULL && !member->escaped);
}

const struct watch_status *
watch_status(struct watch *watch)
{
	struct watch_status *status = &watch->status;

	drain(watch);
	if (!watch->whole)
		read_members(watch);
	status->escapes += watch->escaped > 0;
	if (watch->doubt != NULL || watch->escaped > 0) {
		status->gaps++;
		status->gap =
		    watch->escaped > 0 ? status->escape : watch->doubt;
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
watch_tasks(
    struct watch *watch, struct task **list, size_t *count, struct fault *fault)
{
	struct tasks all = { 0 };
	struct member *member;

	drain(watch);
	RB_FOREACH(member, member_tree, &watch->members) {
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
watch_vouches(struct watch *watch)
{
	drain(watch);
	return (!watch->unsure);
}

void
watch_mark(struct watch *watch)
{
	drain(watch);
	watch->unsure = false;
}

void
watch_disown(struct watch *watch, const struct task *list, size_t count,
    const char *cause)
{
	struct member *member;

	drain(watch);
	RB_FOREACH(member, member_tree, &watch->members) {
		size_t i = 0;

		while (i < count && list[i].pid != member->task.pid)
			i++;
		if (i == count)
			escape(watch, member, cause);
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
}
