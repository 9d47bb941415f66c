/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Gives top a row for each process, from a session on each of the busiest.
 *
 * A session also counts the children that its process goes on to make.  That
 * charges jobs which come and go between two refreshes to the process that ran
 * them.  A child that is still there at a refresh gets a session of its own,
 * and must not be counted twice.  Its parent may be gone by then, so every
 * session that has run of late is opened again, which drops its children.
 */

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os_tasks.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/text/reply_fields.h"
#include "pmcctl/top/figures.h"
#include "pmcctl/top/views.h"

/* This is a quarter of the sessions that a user may have by default. */
#define WATCHED_MAX 256

/* A process that the daemon refuses is left alone for so many refreshes. */
#define REFUSAL_LAPS 10

/* A fork that follows the listing falls in the lap before the child is seen. */
#define RECENT_LAPS 2

struct process {
	struct os_task task;
	struct lap_session session;
	uint64_t load;	    /* CPU time, of which half is forgotten each lap */
	unsigned idle_laps; /* for which its session has not run */
	unsigned refused;   /* the laps until it is tried again */
	bool partial;
	bool listed; /* it is in the latest listing too */
};

struct processes {
	struct process *items;
	size_t count;
};

static struct processes known; /* in the order of their pids */
static char *refusal;	       /* the daemon's latest */

static bool
sees_all_users(const json_t *info)
{
	const json_t *rights =
	    json_object_get(json_object_get(info, "caller"), "rights");

	for (size_t i = 0; i < json_array_size(rights); i++)
		if (strcmp(describe(json_array_get(rights, i)), "all-users") ==
		    0)
			return (true);
	return (false);
}

static int
compare_pids(const void *left, const void *right)
{
	const struct process *a = left, *b = right;

	return (ORDER(a->task.pid, b->task.pid));
}

static struct process *
find_known(const struct os_task *task)
{
	const struct process key = { .task = *task };
	struct process *process = known.count == 0 ?
	    NULL :
	    bsearch(&key, known.items, known.count, sizeof(key), compare_pids);

	return (process != NULL && process->task.birth == task->birth ?
		process :
		NULL);
}

/* Brings the known processes up to date, and returns the new ones. */
static struct processes
list_processes(bool all_users)
{
	struct processes born = { 0 };
	struct os_tasks tasks = { 0 };
	uid_t uid = geteuid();

	os_list_processes(&tasks);
	for (size_t i = 0; i < known.count; i++)
		known.items[i].listed = false;
	for (size_t i = 0; i < tasks.count; i++) {
		const struct os_task *task = &tasks.items[i];
		struct process *process = find_known(task);

		if (!all_users && task->uid != uid)
			continue;
		if (process == NULL) {
			born.items =
			    grow(born.items, born.count, sizeof(*process));
			process = &born.items[born.count++];
		}
		process->load /= 2;
		if (task->cpu_ns > process->task.cpu_ns)
			process->load += task->cpu_ns - process->task.cpu_ns;
		process->task = *task;
		process->listed = true;
	}
	free(tasks.items);
	return (born);
}

static void
add_row(struct ranking *ranking, struct process *process, const json_t *reading)
{
	struct ranked_row *ranked = ranking_add_row(ranking, process->task.pid,
	    process->task.name, user_from_uid(process->task.uid, 0));
	double seconds = process->session.seconds;
	const json_t *row;
	size_t i;

	process->idle_laps++;
	json_array_foreach(json_object_get(reading, "counts"), i, row) {
		ranking_set(ranking, ranked, row, row, seconds);
		process->partial |= figure_has_state(row, "partial");
		if (member_number(json_object_get(row, "lap"), "enabled_ns") >
		    0)
			process->idle_laps = 0;
	}
	json_array_foreach(json_object_get(reading, "metrics"), i, row)
		ranking_set(ranking, ranked, row, row, seconds);
}

static bool
failed_with(const char *name)
{
	return (strcmp(pmcd_error_name(), name) == 0);
}

/* A process that has ended still has its row, for the lap in which it did. */
static int
read_sessions(struct ranking *ranking, const struct options *options)
{
	for (size_t i = 0; i < known.count; i++) {
		struct process *process = &known.items[i];
		json_t *reading;

		if (process->session.id == NULL)
			continue;
		if ((reading = lap_read(&process->session, options)) != NULL)
			add_row(ranking, process, reading);
		else if (failed_with("no-session"))
			lap_forget(&process->session);
		else
			return (-1);
		json_decref(reading);
	}
	return (0);
}

/* Drops the processes that have ended, and takes over those that were born. */
static void
update_known(struct processes *born, const struct options *options)
{
	size_t kept = 0;

	for (size_t i = 0; i < known.count; i++) {
		struct process *process = &known.items[i];

		if (!process->listed || process->partial ||
		    (born->count > 0 && process->idle_laps < RECENT_LAPS))
			lap_close(&process->session, options);
		process->partial = false;
		process->refused -= process->refused > 0;
		if (process->listed)
			known.items[kept++] = *process;
	}
	known.items = must(reallocarray(
	    known.items, kept + born->count + 1, sizeof(*known.items)));
	for (size_t i = 0; i < born->count; i++)
		known.items[kept++] = born->items[i];
	known.count = kept;
}

/* Among equals, those that have a session keep it. */
static int
compare_claims(const void *left, const void *right)
{
	const struct process *a = left, *b = right;

	if ((a->refused > 0) != (b->refused > 0))
		return (a->refused > 0 ? 1 : -1);
	if (a->load != b->load)
		return (ORDER(b->load, a->load));
	return ((b->session.id != NULL) - (a->session.id != NULL));
}

/* Fails only if the daemon could not be asked. */
static int
watch(struct process *process, const struct options *options)
{
	if (process->session.id != NULL || process->refused > 0 ||
	    lap_open(&process->session, options,
		json_pack("{s{si}}", "target", "pid", process->task.pid),
		"task-clock," VIEW_EVENTS) == 0 ||
	    failed_with("no-target"))
		return (0);
	if (!connection_is_up())
		return (-1);
	process->refused = REFUSAL_LAPS;
	free(refusal);
	refusal = formatted("%s", connection_failure());
	return (0);
}

static int
watch_busiest(const struct options *options)
{
	int result = 0;

	sort(known.items, known.count, sizeof(*known.items), compare_claims);
	for (size_t i = WATCHED_MAX; i < known.count; i++)
		lap_close(&known.items[i].session, options);
	for (size_t i = 0; result == 0 && i < known.count && i < WATCHED_MAX;
	     i++)
		result = watch(&known.items[i], options);
	sort(known.items, known.count, sizeof(*known.items), compare_pids);
	return (result);
}

/* Fails if every process was refused, as when an event is misspelt. */
static int
note_unwatched(struct ranking *ranking)
{
	size_t refused = 0, watched = 0;

	for (size_t i = 0; i < known.count; i++) {
		refused += known.items[i].refused > 0;
		watched += known.items[i].session.id != NULL;
	}
	if (refused > 0)
		ranking->note =
		    formatted("%zu cannot be counted: %s", refused, refusal);
	else if (known.count > WATCHED_MAX)
		ranking->note = formatted("the %zu least busy are left out",
		    known.count - WATCHED_MAX);
	if (watched > 0 || refused == 0)
		return (0);
	for (size_t i = 0; i < known.count; i++)
		known.items[i].refused = 0;
	return (-1);
}

int
view_processes(
    struct ranking *ranking, const struct options *options, const json_t *info)
{
	struct processes born = list_processes(sees_all_users(info));
	int result;

	ranking->number_heading = "PID";
	ranking->name_heading = "COMMAND";
	ranking->user_heading = "USER";
	ranking->cpu_time = true;
	ranking->hide_operands =
	    options->events.count + options->metrics.count == 0;
	if ((result = read_sessions(ranking, options)) == 0) {
		update_known(&born, options);
		result = watch_busiest(options);
	}
	free(born.items);
	return (result == 0 ? note_unwatched(ranking) : -1);
}
