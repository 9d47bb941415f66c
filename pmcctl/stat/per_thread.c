/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements stat --per-thread, which counts each thread of a target apart. */

#include <math.h>
#include <string.h>

#include "pmcctl/base/hash_table.h"
#include "pmcctl/base/os_tasks.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/target.h"
#include "pmcctl/stat/per_thread.h"
#include "pmcctl/text/escape.h"
#include "pmcctl/text/reply_fields.h"

struct thread_search {
	struct parts *parts;
	struct hash_table listed; /* the tids that have been considered */
	size_t denied;
};

struct pmcd_spec *
threads_whole_spec(const struct options *options)
{
	struct pmcd_spec *spec = must(pmcd_spec_new());

	pmcd_spec_add_events(
	    spec, options->all_cpus ? "duration_time" : "task-clock");
	target_apply(spec, options);
	return (spec);
}

static void
list_process(void *tasks, pid_t pid)
{
	os_list_threads(tasks, pid);
}

static void
list_thread(void *arg, pid_t tid)
{
	struct os_tasks *tasks = arg;
	size_t kept = tasks->count;

	os_list_threads(tasks, tid);
	for (size_t i = kept; i < tasks->count; i++)
		if (tasks->items[i].tid == tid)
			tasks->items[kept++] = tasks->items[i];
	tasks->count = kept;
}

static struct os_tasks
list_target(const struct options *options)
{
	struct os_tasks tasks = { 0 }, processes = { 0 };

	if (options->all_cpus)
		os_list_processes(&processes);
	for (size_t i = 0; i < processes.count; i++)
		os_list_threads(&tasks, processes.items[i].pid);
	free(processes.items);
	target_each_id(&options->pids, "process", list_process, &tasks);
	target_each_id(&options->tids, "thread", list_thread, &tasks);
	return (tasks);
}

/* Adds the task to those considered, and returns whether it is new there. */
static bool
is_new(struct thread_search *search, const struct os_task *task)
{
	uint32_t known = search->listed.count;

	return (
	    hash_add(&search->listed, &task->tid, sizeof(task->tid)) == known);
}

static json_t *
make_labels(const struct os_task *task)
{
	char *label = formatted("%s-%d", task->name, task->tid);
	json_t *labels = must(json_pack("{so si si}", "thread",
	    text_json(label), "pid", task->pid, "tid", task->tid));

	free(label);
	return (labels);
}

/* A thread that has just ended is left out, and so under -a is a stranger. */
static int
open_thread(
    struct thread_search *search, struct pmcd *pmcd, const struct os_task *task)
{
	struct options options = *search->parts->options;
	struct pmcd_spec *spec;

	options.all_cpus = false;
	options.pids = options.tids = (struct words){ 0 };
	spec = target_spec(&options);
	pmcd_spec_add_tid(spec, task->tid);
	if (parts_add(search->parts, pmcd, spec, make_labels(task)) == 0)
		return (0);
	if (search->parts->options->all_cpus &&
	    strcmp(pmcd_error_name(), "denied") == 0) {
		search->denied++;
		return (0);
	}
	return (strcmp(pmcd_error_name(), "no-target") == 0 ? 0 : -1);
}

/* A late thread has inherited counters only if its creator had them by then. */
static void
note_omissions(struct thread_search *search)
{
	struct os_tasks tasks = list_target(search->parts->options);
	size_t late = 0;

	if (search->denied > 0)
		complain("%zu threads that you may not count are left out",
		    search->denied);
	for (size_t i = 0; i < tasks.count; i++)
		late += is_new(search, &tasks.items[i]);
	if (late > 0)
		complain("%zu thread%s began while the counters were being "
			 "attached, and may be in no row",
		    late, late == 1 ? "" : "s");
	free(tasks.items);
}

/* Returns the value that is shown, or -1 if there is none. */
static double
shown_value(const json_t *row)
{
	const json_t *lap = json_object_get(row, "lap");
	double value = member_number(lap != NULL ? lap : row, "value");

	return (isnan(value) ? -1 : value);
}

static int
compare_rows(const void *left, const void *right)
{
	const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
	int order = ORDER(shown_value(b), shown_value(a));

	return (order != 0 ?
		order :
		ORDER(member_number(a, "tid"), member_number(b, "tid")));
}

/* As in perf, -a leaves out the many threads to which nothing happened. */
static bool
is_worth_showing(const struct options *options, const json_t *row)
{
	return (!options->all_cpus || shown_value(row) > 0 ||
	    strcmp(member_text(row, "state", ""), "partial") == 0);
}

/* Adds each thread's row with that index in that list of its reading. */
static void
join_row(
    json_t *joined, const struct parts *parts, const char *list, size_t index)
{
	json_t **rows = must(calloc(parts->count + 1, sizeof(json_t *)));
	size_t count = 0;

	for (size_t i = 0; i < parts->count; i++) {
		json_t *row = part_row(&parts->items[i], list, index);

		if (is_worth_showing(parts->options, row))
			rows[count++] = row;
	}
	sort(rows, count, sizeof(json_t *), compare_rows);
	for (size_t i = 0; i < count; i++)
		json_array_append(joined, rows[i]);
	free(rows);
}

/* What this machine cannot count gets one row, which names no thread. */
static void
join(json_t *joined, const struct parts *parts, const char *list)
{
	json_t *row;
	size_t i;

	json_array_foreach(
	    json_object_get(parts->items[0].reading, list), i, row) {
		if (strcmp(member_text(row, "state", ""), "unsupported") == 0)
			json_array_append(joined, row);
		else
			join_row(joined, parts, list, i);
	}
}

int
threads_open(struct parts *parts, struct pmcd *pmcd)
{
	struct thread_search search = { .parts = parts };
	struct os_tasks tasks = list_target(parts->options);
	int result = 0;

	parts->join = join;
	for (size_t i = 0; result == 0 && i < tasks.count; i++)
		if (is_new(&search, &tasks.items[i]))
			result = open_thread(&search, pmcd, &tasks.items[i]);
	if (result == -1 && parts->count > 0)
		complain("cannot count %zu threads apart, which takes a "
			 "session each: %s",
		    tasks.count, connection_error());
	else if (result == -1)
		complain("%s", connection_error());
	else if (parts->count == 0)
		complain("the target has no thread that can be counted");
	else
		note_omissions(&search);
	free(tasks.items);
	hash_free(&search.listed);
	return (parts->count > 0 ? result : -1);
}
