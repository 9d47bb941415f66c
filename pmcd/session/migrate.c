/* SPDX-License-Identifier: BSD-2-Clause */

/* Moves the hardware counters of live sessions from one source to the other. */

#include <stdlib.h>

#include "base/log.h"
#include "os/process.h"
#include "session/migrate.h"
#include "session/sample_stream.h"
#include "source/backend.h"
#include "source/tracker.h"

#define MOVED "it was not measured while root changed the backend"

#define LEFT_BEHIND                                                            \
	"a process that started while root changed the backend, or while the " \
	"period changed, may not be counted"

static struct event_group *
next_hardware(struct event_group *group)
{
	do
		group = event_group_next(group);
	while (group != NULL && !event_group_is_hardware(group));
	return (group);
}

/*
 * Whether a task is not its opener's own.  One that has ended is not foreign.
 */
static bool
is_foreign(const struct client_session *cs, struct task task)
{
	struct process process = { .asked = task.tid };
	struct tasks found = { 0 };
	struct fault fault;
	int result;

	if (cs->opener.root)
		return (false);
	if ((result = process_pin(&process, 1, &cs->opener, &fault)) == 0) {
		result = process_threads(&process, &cs->opener, &found, &fault);
		process_unpin(&process, 1);
	}
	free(found.list);
	return (result == -1 && fault.kind != FAULT_NO_TARGET);
}

int
migrate_list_tasks(struct client_session *cs, struct fault *fault)
{
	struct tasks *tasks = registry_update(cs)->target.tasks;
	struct count unused;
	struct task *list;
	size_t count, owned = 0;

	if (tasks == NULL)
		return (0);
	/* Read now, so that the totals can hold none of a stranger's counts. */
	for (unsigned r = 0; r < cs->session->nrows; r++)
		session_read(cs->session, r, 0, &unused, 1);
	if (cs->stream != NULL)
		stream_check_each_task(cs->stream);
	tracker_mark(tasks->tracker);
	if (tracker_tasks(tasks->tracker, &list, &count, fault) == -1)
		return (-1);
	for (size_t i = 0; i < count; i++)
		if (!is_foreign(cs, list[i]))
			list[owned++] = list[i];
	tasks_replace(tasks, list, owned);
	return (0);
}

/* Whether a change of backend or period opens the group again. */
static bool
is_moved(const struct group_ref *ref)
{
	return (
	    event_group_is_hardware(ref->group) || ref->group->sampler != NULL);
}

/* A task that forked or executed between the two sources is on neither. */
static void
mark_missed_tasks(struct client_session *cs)
{
	const struct session *session = cs->session;
	const struct tasks *tasks = session->target.tasks;
	bool waited = tasks->on_exec, moved = false;

	for (unsigned i = 0; i < session->nrefs; i++)
		moved |= is_moved(&session->refs[i]);
	registry_update(cs);
	if (moved)
		tracker_keep_only(tasks->tracker, tasks->list,
		    waited && !tasks->on_exec ? 0 : tasks->count, LEFT_BEHIND);
}

/* As when a session opens, tasks are attached by number and then checked. */
void
migrate_recheck_tasks(struct client_session *cs)
{
	struct session *session = cs->session;
	const struct tasks *tasks = session->target.tasks;
	bool foreign;

	if (tasks == NULL)
		return;
	foreign =
	    !cs->opener.root && !tracker_saw_no_privilege_gain(tasks->tracker);
	mark_missed_tasks(cs);
	for (size_t i = 0; !foreign && i < tasks->count; i++)
		foreign = is_foreign(cs, tasks->list[i]);
	for (unsigned i = 0; foreign && i < session->nrefs; i++)
		if (is_moved(&session->refs[i]))
			session_detach(session, &session->refs[i]);
	if (foreign && cs->stream != NULL)
		sampler_clear(session->target.sampler);
}

static void
detach_all(const struct source *source)
{
	struct fault ignored;

	for (struct event_group *group = next_hardware(NULL); group != NULL;
	     group = next_hardware(group))
		event_group_detach(group);
	source->commit(&ignored);
}

/* Carries on after a failure, and reports the last one. */
static int
attach_all(const struct source *source, struct fault *fault)
{
	int result = 0;

	for (struct event_group *group = next_hardware(NULL); group != NULL;
	     group = next_hardware(group))
		if (event_group_attach(group, source, fault) == -1)
			result = -1;
	return (source->commit(fault) == -1 ? -1 : result);
}

static int
move(const struct source *from, const struct source *to, struct fault *fault)
{
	struct client_session *cs = NULL;
	struct fault ignored;
	int result;

	while ((cs = registry_next(cs)) != NULL)
		if (migrate_list_tasks(cs, fault) == -1)
			return (-1);
	while ((cs = registry_next(cs)) != NULL)
		session_freeze(cs->session, MOVED);
	log_debug(
	    "moving the hardware counters from %s to %s", from->name, to->name);
	detach_all(from);
	if ((result = attach_all(to, fault)) == -1) {
		detach_all(to);
		attach_all(from, &ignored);
		fault_set(fault, fault->kind, "the sessions stay on %s: %s",
		    from->name, fault->message);
	}
	generation_advance();
	while ((cs = registry_next(cs)) != NULL)
		session_thaw(cs->session);
	while ((cs = registry_next(cs)) != NULL)
		migrate_recheck_tasks(cs);
	return (result);
}

/* Refuses a move that is bound to fail, before any session is disturbed. */
static int
check_module(struct fault *fault)
{
	/* Busy may mean only that pmcd's own perf events hold the PMU. */
	if (backend_check_module(fault) == -1 &&
	    (fault->kind != FAULT_BUSY || backend_live() == NULL))
		return (-1);
	for (struct event_group *group = next_hardware(NULL); group != NULL;
	     group = next_hardware(group))
		if (backend_suits_module(group->members, group->size,
			group->cgroup != NULL, fault) == -1)
			return (fail(fault, FAULT_BUSY,
			    "a live session needs perf (%s); find it with "
			    "\"pmcctl counters\", and delete it first",
			    fault->message));
	return (0);
}

int
migrate_set_backend(enum backend backend, struct fault *fault)
{
	const struct source *live = backend_live();

	if (backend == BACKEND_KMOD && check_module(fault) == -1)
		return (-1);
	if (backend != BACKEND_AUTO && live != NULL &&
	    live != backend_source(backend) &&
	    move(live, backend_source(backend), fault) == -1)
		return (-1);
	config.backend = backend;
	log_info("the backend is set to %s", backend_names[backend]);
	return (0);
}
