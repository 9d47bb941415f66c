/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Follows the tasks of each session on FreeBSD.  Each tracker has a kqueue,
 * which reports processes' forks, execs and exits.  It reports nothing about
 * threads, so a target of single threads is polled for its end, and what those
 * threads create is not followed.
 */

#include <sys/param.h>
#include <sys/event.h>
#include <sys/tree.h>

#include <assert.h>
#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/freebsd/kinfo.h"
#include "os/machine.h"
#include "os/process.h"
#include "source/rusage/tracker.h"

#define KEVENTS_MAX 256
#define NEWS_MAX 1024
#define BATCHES_MAX 16 /* so that a storm of forks cannot hold the daemon */

#define GAP_FORK_MISSED \
	"pmcd could not follow a fork, so a process may be uncounted"

/* A process, or with a tid one thread of it. */
struct tracked_task {
	RB_ENTRY(tracked_task) node;
	struct task task;
	pid_t parent; /* 0 if the parent is not tracked */
	bool uncounted;
	struct task_usage task_usage;
};

struct tracker {
	RB_HEAD(tracked_tree, tracked_task) tasks;
	size_t uncounted;
	int queue;
	struct event *event;
	bool whole, inherit;
	bool maybe_privileged; /* for tracker_saw_no_privilege_gain() */
	struct peer owner;     /* of every initial task; root if they differ */
	const char *lasting_gap;
	void (*notify)(void *);
	void *notify_arg;
	struct task_news *news; /* a ring of NEWS_MAX, or NULL */
	uint64_t news_written, news_read;
	struct account account;
	struct tracker_status status;
};

static struct event_base *loop;

static int
compare(const struct tracked_task *a, const struct tracked_task *b)
{
	return (a->task.pid != b->task.pid ? a->task.pid - b->task.pid :
					     a->task.tid - b->task.tid);
}

RB_GENERATE_STATIC(tracked_tree, tracked_task, node, compare)

/* Returns the first tracked task of a process, or NULL. */
static struct tracked_task *
find(struct tracker *tracker, pid_t pid)
{
	struct tracked_task key = { .task = { pid, 0 } };
	struct tracked_task *tracked =
	    RB_NFIND(tracked_tree, &tracker->tasks, &key);

	return (tracked != NULL && tracked->task.pid == pid ? tracked : NULL);
}

static struct tracked_task *
add_task(struct tracker *tracker, struct task task)
{
	struct tracked_task *tracked = calloc(1, sizeof(*tracked));

	if (tracked == NULL) {
		tracker->lasting_gap = GAP_FORK_MISSED;
		return (NULL);
	}
	tracked->task = task;
	tracker->status.changes++;
	if (RB_INSERT(tracked_tree, &tracker->tasks, tracked) == NULL)
		return (tracked);
	free(tracked);
	return (NULL);
}

static int
read_kinfo(const struct tracked_task *tracked, struct kinfo_proc *row)
{
	if (tracked->task.tid == 0)
		return (kinfo_process(tracked->task.pid, row));
	if (kinfo_thread(tracked->task.tid, row) == -1)
		return (-1);
	return (row->ki_pid == tracked->task.pid ? 0 : -1);
}

static struct usage
usage_of(const struct kinfo_proc *row)
{
	const struct rusage *used = &row->ki_rusage;
	struct usage usage;

	usage.of[USAGE_TIME] =
	    kinfo_ns(used->ru_utime) + kinfo_ns(used->ru_stime);
	usage.of[USAGE_MINOR_FAULTS] = used->ru_minflt;
	usage.of[USAGE_MAJOR_FAULTS] = used->ru_majflt;
	usage.of[USAGE_SWITCHES] = used->ru_nvcsw + used->ru_nivcsw;
	return (usage);
}

static void
mark_uncounted(
    struct tracker *tracker, struct tracked_task *tracked, const char *cause)
{
	tracker->uncounted += !tracked->uncounted;
	tracker->maybe_privileged |= !tracked->uncounted;
	tracked->uncounted = true;
	tracker->status.uncounted_cause = tracker->status.gap = cause;
	tracker->status.uncounted++;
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
	*final = usage_of(&row);
	*children_ns = kinfo_ns(row.ki_childtime);
	found = count == 1 && last->ki_stat == SZOMB;
	for (int k = USAGE_TIME + 1; found && k < USAGE_KINDS; k++)
		final->of[k] -= MIN(final->of[k], usage_of(last).of[k]);
	free(last);
	return (found);
}

static void
end_task(struct tracker *tracker, struct tracked_task *tracked)
{
	struct tracked_task *parent = find(tracker, tracked->parent);
	uint64_t children_ns = 0;
	struct usage final;
	bool found = tracker->whole && !tracked->uncounted &&
	    read_zombie(tracked->task.pid, &final, &children_ns);

	account_task_exit(&tracker->account, &tracked->task_usage,
	    parent != NULL ? &parent->task_usage : NULL, found ? &final : NULL,
	    children_ns);
	if (tracked->uncounted) {
		mark_uncounted(
		    tracker, tracked, tracker->status.uncounted_cause);
		assert(tracker->uncounted > 0);
		tracker->uncounted--;
	}
	free(RB_REMOVE(tracked_tree, &tracker->tasks, tracked));
	tracker->status.changes++;
	if (RB_EMPTY(&tracker->tasks))
		tracker->status.ended_at = machine_now();
}

const struct peer *
tracker_owner(const struct tracker *tracker)
{
	return (tracker->owner.uid != 0 ? &tracker->owner : NULL);
}

/*
 * Events are read late.  By then a setuid program may have forked, or have
 * cleared P_SUGID by taking its new ids for good and executing another program.
 */
static bool
has_other_owner(const struct tracker *tracker, pid_t pid)
{
	struct kinfo_proc row;

	return (tracker_owner(tracker) != NULL &&
	    kinfo_process(pid, &row) == 0 &&
	    kinfo_ownership_error(&row, &tracker->owner) != NULL);
}

static void
add_news(struct tracker *tracker, pid_t pid, pid_t parent, const char *name)
{
	struct task_news *news;

	if (tracker->news == NULL)
		return;
	news = &tracker->news[tracker->news_written++ % NEWS_MAX];
	*news = (struct task_news){ .pid = pid, .parent = parent };
	strlcpy(news->name, name, sizeof(news->name));
}

static void
on_child(struct tracker *tracker, pid_t pid, pid_t parent_pid)
{
	const struct tracked_task *parent = find(tracker, parent_pid);
	struct tracked_task *child;

	if (!tracker->inherit ||
	    (child = add_task(tracker, (struct task){ pid, 0 })) == NULL)
		return;
	tracker->status.ended_at = 0;
	child->task_usage.all_children_tracked = true;
	child->parent = parent != NULL ? parent_pid : 0;
	if (parent != NULL && parent->uncounted)
		mark_uncounted(tracker, child, tracker->status.uncounted_cause);
	else if (has_other_owner(tracker, pid))
		mark_uncounted(tracker, child, GAP_PRIVILEGED_EXEC);
	else if (parent != NULL)
		add_news(tracker, pid, parent_pid, "");
}

static void
on_exec(struct tracker *tracker, struct tracked_task *tracked)
{
	pid_t pid = tracked->task.pid;
	struct kinfo_proc row;
	bool found = kinfo_process(pid, &row) == 0;

	if (tracker->status.exec_at == 0)
		tracker->status.exec_at = machine_now();
	if ((found && kinfo_is_protected(&row)) ||
	    has_other_owner(tracker, pid))
		mark_uncounted(tracker, tracked, GAP_PRIVILEGED_EXEC);
	else if (!tracked->uncounted)
		add_news(tracker, pid, 0, found ? row.ki_comm : "");
}

static void
on_event(struct tracker *tracker, const struct kevent *event)
{
	struct tracked_task *tracked = find(tracker, event->ident);

	if (tracked == NULL)
		return;
	if ((event->fflags & NOTE_TRACKERR) != 0)
		tracker->lasting_gap = GAP_FORK_MISSED;
	if ((event->fflags & NOTE_EXEC) != 0)
		on_exec(tracker, tracked);
	if ((event->fflags & NOTE_EXIT) != 0)
		while ((tracked = find(tracker, event->ident)) != NULL)
			end_task(tracker, tracked);
}

/*
 * The kqueue merges a process's events, and orders them by the first.  So new
 * children are handled first, and the rest backwards, which puts a child's exit
 * before its parent's.
 */
static void
drain(struct tracker *tracker)
{
	static const struct timespec at_once;
	struct kevent events[KEVENTS_MAX];
	int count = KEVENTS_MAX;

	for (int batch = 0; count == KEVENTS_MAX && batch < BATCHES_MAX;
	     batch++) {
		count = kevent(
		    tracker->queue, NULL, 0, events, KEVENTS_MAX, &at_once);
		for (int i = 0; i < count; i++)
			if ((events[i].fflags & NOTE_CHILD) != 0)
				on_child(
				    tracker, events[i].ident, events[i].data);
		for (int i = count - 1; i >= 0; i--)
			on_event(tracker, &events[i]);
	}
}

static void
on_readable(int fd __unused, short what __unused, void *arg)
{
	struct tracker *tracker = arg;
	uint32_t changes = tracker->status.changes;

	drain(tracker);
	if (tracker->notify != NULL && tracker->status.changes != changes)
		tracker->notify(tracker->notify_arg);
}

void
tracker_notify(struct tracker *tracker, void (*notify)(void *), void *arg)
{
	tracker->notify = notify;
	tracker->notify_arg = arg;
}

void
tracker_init(struct event_base *base, bool everywhere __unused)
{
	loop = base;
}

/* A task that has just ended is skipped. */
static int
follow(struct tracker *tracker, struct task task, bool from_exec)
{
	struct tracked_task key = { .task = { task.pid,
					tracker->whole ? 0 : task.tid } };
	struct tracked_task *tracked;
	struct kinfo_proc row;
	struct kevent change;

	if (RB_FIND(tracked_tree, &tracker->tasks, &key) != NULL)
		return (0);
	EV_SET(&change, task.pid, EVFILT_PROC, EV_ADD,
	    NOTE_EXEC | NOTE_EXIT | (tracker->inherit ? NOTE_TRACK : 0), 0,
	    NULL);
	if (read_kinfo(&key, &row) == -1 ||
	    kevent(tracker->queue, &change, 1, NULL, 0, NULL) == -1)
		return (errno == ESRCH ? 0 : -1);
	if (RB_EMPTY(&tracker->tasks))
		tracker->owner =
		    (struct peer){ .uid = row.ki_ruid, .gid = row.ki_rgid };
	if (kinfo_ownership_error(&row, &tracker->owner) != NULL)
		tracker->owner.uid = 0;
	if ((tracked = add_task(tracker, key.task)) == NULL)
		return (-1);
	tracked->task_usage.last = usage_of(&row);
	tracked->task_usage.all_children_tracked =
	    from_exec && tracker->inherit && kinfo_ns(row.ki_childtime) == 0;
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
	if (RB_EMPTY(&tracker->tasks))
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
	struct tracked_task *tracked;

	while ((tracked = RB_ROOT(&tracker->tasks)) != NULL)
		free(RB_REMOVE(tracked_tree, &tracker->tasks, tracked));
	if (tracker->event != NULL)
		event_free(tracker->event);
	if (tracker->queue != -1)
		close(tracker->queue);
	free(tracker->news);
	free(tracker);
}

/* A dead process is ended by its exit event, but a thread has no such event. */
static void
read_tasks(struct tracker *tracker)
{
	struct tracked_task *tracked, *next;
	struct kinfo_proc row;

	RB_FOREACH_SAFE(tracked, tracked_tree, &tracker->tasks, next) {
		if (read_kinfo(tracked, &row) == 0 && row.ki_stat != SZOMB) {
			struct usage usage = usage_of(&row);

			if (!tracked->uncounted)
				account_update(&tracker->account,
				    &tracked->task_usage, &usage);
		} else if (!tracker->whole) {
			end_task(tracker, tracked);
		}
	}
}

const struct account *
tracker_account(struct tracker *tracker)
{
	drain(tracker);
	read_tasks(tracker);
	drain(tracker);
	return (&tracker->account);
}

bool
tracker_follows(struct tracker *tracker, pid_t pid)
{
	const struct tracked_task *tracked;

	drain(tracker);
	return ((tracked = find(tracker, pid)) != NULL && !tracked->uncounted);
}

const struct tracker_status *
tracker_status(struct tracker *tracker)
{
	struct tracker_status *status = &tracker->status;

	drain(tracker);
	if (!tracker->whole)
		read_tasks(tracker);
	status->uncounted += tracker->uncounted > 0;
	if (tracker->lasting_gap != NULL || tracker->uncounted > 0) {
		status->gaps++;
		status->gap = tracker->uncounted > 0 ? status->uncounted_cause :
						       tracker->lasting_gap;
	}
	return (status);
}

static int
list_threads(
    const struct tracked_task *tracked, struct tasks *all, struct fault *fault)
{
	size_t count;
	struct kinfo_proc *rows = kinfo_threads(tracked->task.pid, &count);
	int result = 0;

	for (size_t i = 0; result == 0 && i < count; i++)
		if (tracked->task.tid == 0 ||
		    tracked->task.tid == rows[i].ki_tid)
			result = tasks_append(all,
			    (struct task){ tracked->task.pid, rows[i].ki_tid },
			    fault);
	free(rows);
	return (result);
}

int
tracker_tasks(struct tracker *tracker, struct task **list, size_t *count,
    struct fault *fault)
{
	struct tasks all = { 0 };
	struct tracked_task *tracked;

	drain(tracker);
	RB_FOREACH(tracked, tracked_tree, &tracker->tasks) {
		if (!tracked->uncounted &&
		    list_threads(tracked, &all, fault) == -1) {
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
	return (!tracker->maybe_privileged);
}

void
tracker_mark(struct tracker *tracker)
{
	drain(tracker);
	tracker->maybe_privileged = false;
}

void
tracker_keep_only(struct tracker *tracker, const struct task *list,
    size_t count, const char *cause)
{
	struct tracked_task *tracked;

	drain(tracker);
	RB_FOREACH(tracked, tracked_tree, &tracker->tasks) {
		size_t i = 0;

		while (i < count && list[i].pid != tracked->task.pid)
			i++;
		if (i == count)
			mark_uncounted(tracker, tracked, cause);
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
}

int
tracker_keep_news(struct tracker *tracker, struct fault *fault)
{
	if (tracker->news == NULL)
		tracker->news = calloc(NEWS_MAX, sizeof(*tracker->news));
	return (tracker->news != NULL ? 0 : fail_memory(fault));
}

bool
tracker_take_news(
    struct tracker *tracker, struct task_news *news, uint64_t *missed)
{
	uint64_t unread;

	if (tracker->news_read == tracker->news_written)
		drain(tracker);
	if ((unread = tracker->news_written - tracker->news_read) == 0)
		return (false);
	if (unread > NEWS_MAX) {
		*missed += unread - NEWS_MAX;
		tracker->news_read += unread - NEWS_MAX;
	}
	*news = tracker->news[tracker->news_read++ % NEWS_MAX];
	return (true);
}
