/* SPDX-License-Identifier: BSD-2-Clause */

/* Counts each thread of a target apart, and joins their readings into one. */

#include <math.h>
#include <string.h>

#include "pmcctl/base/hash_table.h"
#include "pmcctl/base/os_tasks.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/target.h"
#include "pmcctl/stat/cut_short.h"
#include "pmcctl/stat/per_thread.h"
#include "pmcctl/text/escape.h"
#include "pmcctl/text/reply_fields.h"

struct thread {
	struct os_task task;
	struct pmcd_session *session;
	json_t *reading; /* only while the readings are being joined */
	struct pmcd_reading *newest, *printed;
	struct pmcd_reading
	    *sent;  /* the latest that its subscription brought */
	bool ended; /* so that one is its last */
};

struct thread_sessions {
	const struct options *options;
	struct thread *items;
	size_t count;
	struct hash_table listed; /* the tids that have been considered */
	size_t denied, ended;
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
is_new(struct thread_sessions *threads, const struct os_task *task)
{
	uint32_t known = threads->listed.count;

	return (
	    hash_add(&threads->listed, &task->tid, sizeof(task->tid)) == known);
}

/* A thread that has just ended is left out, and so under -a is a stranger. */
static int
open_thread(struct thread_sessions *threads, struct pmcd *pmcd,
    const struct os_task *task)
{
	struct options options = *threads->options;
	struct pmcd_session *session;
	struct pmcd_spec *spec;

	options.all_cpus = false;
	options.pids = options.tids = (struct words){ 0 };
	spec = target_spec(&options);
	pmcd_spec_add_tid(spec, task->tid);
	pmcd_spec_set_start(spec, PMCD_START_MANUAL);
	session = pmcd_session_open(pmcd, spec);
	pmcd_spec_free(spec);
	if (session != NULL) {
		threads->items = grow(
		    threads->items, threads->count, sizeof(*threads->items));
		threads->items[threads->count++] =
		    (struct thread){ .task = *task, .session = session };
		return (0);
	}
	if (threads->options->all_cpus &&
	    strcmp(pmcd_error_name(), "denied") == 0) {
		threads->denied++;
		return (0);
	}
	return (strcmp(pmcd_error_name(), "no-target") == 0 ? 0 : -1);
}

/* Such a thread has inherited counters only if its creator had them by then. */
static void
note_latecomers(struct thread_sessions *threads)
{
	struct os_tasks tasks = list_target(threads->options);
	size_t late = 0;

	for (size_t i = 0; i < tasks.count; i++)
		late += is_new(threads, &tasks.items[i]);
	if (late > 0)
		complain("%zu thread%s began while the counters were being "
			 "attached, and may be in no row",
		    late, late == 1 ? "" : "s");
	free(tasks.items);
}

struct thread_sessions *
threads_open(struct pmcd *pmcd, const struct options *options)
{
	struct thread_sessions *threads = must(calloc(1, sizeof(*threads)));
	struct os_tasks tasks = list_target(options);
	int result = 0;

	threads->options = options;
	for (size_t i = 0; result == 0 && i < tasks.count; i++)
		if (is_new(threads, &tasks.items[i]))
			result = open_thread(threads, pmcd, &tasks.items[i]);
	if (result == -1 && threads->count > 0)
		complain("cannot count %zu threads apart, which takes a "
			 "session each: %s",
		    tasks.count, connection_error());
	else if (result == -1)
		complain("%s", connection_error());
	else if (threads->count == 0)
		complain("the target has no thread that can be counted");
	free(tasks.items);
	if (result == -1 || threads->count == 0) {
		threads_free(threads, true);
		return (NULL);
	}
	if (threads->denied > 0)
		complain("%zu threads that you may not count are left out",
		    threads->denied);
	note_latecomers(threads);
	return (threads);
}

int
threads_start(struct thread_sessions *threads)
{
	for (size_t i = 0; i < threads->count; i++)
		if (pmcd_session_start(threads->items[i].session) == -1 &&
		    strcmp(pmcd_error_name(), "no-target") != 0)
			return (-1);
	return (0);
}

void
threads_each_session(const struct thread_sessions *threads,
    void (*visit)(struct pmcd *, const struct pmcd_session *),
    struct pmcd *pmcd)
{
	for (size_t i = 0; threads != NULL && i < threads->count; i++)
		visit(pmcd, threads->items[i].session);
}

static void
replace(struct pmcd_reading **place, struct pmcd_reading *reading)
{
	pmcd_reading_free(*place);
	*place = reading;
}

void
threads_take_notification(
    struct thread_sessions *threads, const struct pmcd_message *message)
{
	const char *method = pmcd_message_method(message);

	for (size_t i = 0; threads != NULL && i < threads->count; i++) {
		struct thread *thread = &threads->items[i];

		if (pmcd_session_id(thread->session) !=
		    pmcd_message_session(message))
			continue;
		if (strcmp(method, "session.reading") == 0) {
			replace(&thread->sent, pmcd_message_reading(message));
		} else if (strcmp(method, "session.ended") == 0) {
			thread->ended = true;
			threads->ended++;
		}
		return;
	}
}

bool
threads_have_ended(const struct thread_sessions *threads)
{
	return (threads->ended == threads->count);
}

static json_t *
as_json(const struct pmcd_reading *reading)
{
	return (must(json_loads(pmcd_reading_json(reading), 0, NULL)));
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
is_worth_showing(const struct thread_sessions *threads, const json_t *row)
{
	return (!threads->options->all_cpus || shown_value(row) > 0 ||
	    strcmp(member_text(row, "state", ""), "partial") == 0);
}

static json_t *
labelled(json_t *row, const struct os_task *task)
{
	char *label = formatted("%s-%d", task->name, task->tid);

	json_object_set_new(row, "thread", text_json(label));
	json_object_set_new(row, "pid", json_integer(task->pid));
	json_object_set_new(row, "tid", json_integer(task->tid));
	free(label);
	return (row);
}

/* Adds each thread's row with that index in that list of its reading. */
static void
join_row(json_t *joined, const struct thread_sessions *threads,
    const char *list, size_t index)
{
	json_t **rows = must(calloc(threads->count + 1, sizeof(json_t *)));
	size_t count = 0;

	for (size_t i = 0; i < threads->count; i++) {
		const struct thread *thread = &threads->items[i];
		json_t *row = json_array_get(
		    json_object_get(thread->reading, list), index);

		if (is_worth_showing(threads, row))
			rows[count++] = labelled(row, &thread->task);
	}
	sort(rows, count, sizeof(json_t *), compare_rows);
	for (size_t i = 0; i < count; i++)
		json_array_append(joined, rows[i]);
	free(rows);
}

/* What this machine cannot count gets one row, which names no thread. */
static void
join_list(
    json_t *whole, const struct thread_sessions *threads, const char *list)
{
	json_t *first = json_object_get(threads->items[0].reading, list);
	json_t *joined, *row;
	size_t i;

	if (first == NULL)
		return;
	joined = must(json_array());
	json_array_foreach(first, i, row) {
		if (strcmp(member_text(row, "state", ""), "unsupported") == 0)
			json_array_append(joined, row);
		else
			join_row(joined, threads, list, i);
	}
	json_object_set_new(whole, list, joined);
}

/* Joins the threads' newest readings, which then count as printed. */
static struct pmcd_reading *
join(struct thread_sessions *threads, const struct pmcd_reading *whole)
{
	json_t *json = as_json(whole);
	struct pmcd_reading *joined;
	char *text;

	for (size_t i = 0; i < threads->count; i++)
		threads->items[i].reading = as_json(threads->items[i].newest);
	join_list(json, threads, "counts");
	join_list(json, threads, "metrics");
	text = must(json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15)));
	joined = pmcd_reading_parse(text);
	free(text);
	json_decref(json);
	for (size_t i = 0; i < threads->count; i++) {
		struct thread *thread = &threads->items[i];

		json_decref(thread->reading);
		replace(&thread->printed, thread->newest);
		thread->newest = NULL;
	}
	return (joined);
}

struct pmcd_reading *
threads_read(struct thread_sessions *threads, const struct pmcd_reading *whole,
    unsigned flags)
{
	for (size_t i = 0; i < threads->count; i++) {
		struct thread *thread = &threads->items[i];

		replace(
		    &thread->newest, pmcd_session_read(thread->session, flags));
		if (thread->newest == NULL)
			return (NULL);
	}
	return (join(threads, whole));
}

struct pmcd_reading *
threads_salvage(struct thread_sessions *threads,
    const struct pmcd_reading *whole, const char *reason)
{
	for (size_t i = 0; i < threads->count; i++) {
		struct thread *thread = &threads->items[i];

		if (!thread->ended || thread->sent == NULL)
			return (NULL);
		replace(&thread->newest,
		    cut_short(thread->sent, reason,
			threads->options->interval_ms > 0, thread->printed));
	}
	return (join(threads, whole));
}

void
threads_free(struct thread_sessions *threads, bool lost)
{
	if (threads == NULL)
		return;
	for (size_t i = 0; i < threads->count; i++) {
		pmcd_reading_free(threads->items[i].newest);
		pmcd_reading_free(threads->items[i].printed);
		pmcd_reading_free(threads->items[i].sent);
		if (lost)
			pmcd_session_detach(threads->items[i].session);
		else
			lost =
			    pmcd_session_close(threads->items[i].session) == -1;
	}
	hash_free(&threads->listed);
	free(threads->items);
	free(threads);
}
