/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Keeps the tasks of a recording, and forgets those that have ended.
 *
 * An exit record is not the end.  A thread is sampled for as long as it takes
 * to free its memory, and a process can have threads that no record has named.
 * So a task is kept until the kernel no longer knows its number, and the
 * records have caught up with that moment.
 */

#include <errno.h>
#include <signal.h>

#include "pmcctl/base/hash_table.h"
#include "pmcctl/base/util.h"
#include "pmcctl/record/task_table.h"

#define SWEEP_NS (100 * NS_PER_MS)

static int
compare(const struct live_task *a, const struct live_task *b)
{
	return (ORDER(a->id, b->id));
}

RB_PROTOTYPE(live_tasks, live_task, node, compare)
RB_GENERATE(live_tasks, live_task, node, compare)

struct live_task *
task_table_at(struct task_table *table, pid_t id)
{
	struct live_task key = { .id = id, .name = NO_ID, .cgroup = NO_ID };
	struct live_task *task = RB_FIND(live_tasks, &table->tasks, &key);

	if (task == NULL) {
		task = must(malloc(sizeof(*task)));
		*task = key;
		RB_INSERT(live_tasks, &table->tasks, task);
	}
	/* It may be a new task with the same number, so it is checked again. */
	task->gone_ns = 0;
	return (task);
}

bool
task_table_has(struct task_table *table, pid_t id)
{
	struct live_task key = { .id = id };

	return (RB_FIND(live_tasks, &table->tasks, &key) != NULL);
}

void
task_table_each(struct task_table *table,
    void (*each)(void *, const struct live_task *), void *arg)
{
	struct live_task *task;

	RB_FOREACH(task, live_tasks, &table->tasks)
		each(arg, task);
}

static void
drop(struct task_table *table, struct live_task *task)
{
	RB_REMOVE(live_tasks, &table->tasks, task);
	address_space_clear(&task->space);
	free(task);
}

static void
check(struct live_task *task)
{
	if (task->id <= 0 || kill(task->id, 0) == 0 || errno != ESRCH)
		return;
	task->exiting = true;
	task->gone_ns = (uint64_t)monotonic_ns();
}

void
task_table_sweep(struct task_table *table, uint64_t time_ns)
{
	struct live_task *task, *next;

	if (time_ns < table->next_sweep_ns)
		return;
	RB_FOREACH_SAFE(task, live_tasks, &table->tasks, next) {
		if (task->gone_ns != 0 && task->gone_ns < time_ns)
			drop(table, task);
		else if (task->gone_ns == 0 &&
		    (task->exiting || table->missed_exits))
			check(task);
	}
	table->missed_exits = false;
	table->next_sweep_ns = time_ns + SWEEP_NS;
}

void
task_table_free(struct task_table *table)
{
	struct live_task *task, *next;

	RB_FOREACH_SAFE(task, live_tasks, &table->tasks, next)
		drop(table, task);
}
