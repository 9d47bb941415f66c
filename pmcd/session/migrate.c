/* SPDX-License-Identifier: BSD-2-Clause */

/* The backend.set method, which moves live sessions to the other source. */

#include <stdlib.h>

#include "base/log.h"
#include "os/process.h"
#include "source/tracker.h"
#include "method/table.h"
#include "session/migrate.h"
#include "session/sample_stream.h"
#include "source/backend.h"
#include "source/kmod/kmod.h"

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

/* A task that has ended is nobody else's. */
static bool
is_foreign(const struct client_session *entry, struct task task)
{
	struct process process = { .asked = task.tid };
	struct tasks found = { 0 };
	struct fault fault;
	int result;

	if (entry->opener.uid == 0)
		return (false);
	if ((result = process_pin(&process, 1, &entry->opener, &fault)) == 0) {
		result =
		    process_threads(&process, &entry->opener, &found, &fault);
		process_unpin(&process, 1);
	}
	free(found.list);
	return (result == -1 && fault.kind != FAULT_NO_TARGET);
}

/* The new source must attach to the tasks that there are now. */
int
move_update_tasks(struct client_session *entry, struct fault *fault)
{
	struct tasks *tasks = entry_session(entry)->target.tasks;
	struct count unused;
	struct task *list;
	size_t count;

	if (tasks == NULL)
		return (0);
	/* If a stranger slips in, this round's totals must hold none of its. */
	for (unsigned r = 0; r < entry->session->nrows; r++)
		session_read(entry->session, r, 0, &unused, 1);
	if (entry->stream != NULL)
		stream_distrust(entry->stream);
	tasks->moved = true;
	tracker_mark(tasks->tracker);
	if (tracker_tasks(tasks->tracker, &list, &count, fault) == -1)
		return (-1);
	free(tasks->list);
	tasks->list = list;
	tasks->count = 0;
	for (size_t i = 0; i < count; i++)
		if (!is_foreign(entry, list[i]))
			list[tasks->count++] = list[i];
	return (0);
}

/* Whether a change of backend or period attaches the counter anew. */
static bool
is_moved(const struct group_ref *ref)
{
	return (
	    event_group_is_hardware(ref->group) || ref->group->sampler != NULL);
}

/* A task that forked or executed between the two sources is on neither. */
static void
disown_latecomers(struct client_session *entry)
{
	const struct session *session = entry->session;
	const struct tasks *tasks = session->target.tasks;
	bool waited = tasks->on_exec, moved = false;

	for (unsigned i = 0; i < session->nrefs; i++)
		moved |= is_moved(&session->refs[i]);
	entry_session(entry);
	if (moved)
		tracker_keep_only(tasks->tracker, tasks->list,
		    waited && !tasks->on_exec ? 0 : tasks->count, LEFT_BEHIND);
}

/* As at an opening, tasks are attached by number and so checked afterwards. */
void
move_recheck_tasks(struct client_session *entry)
{
	struct session *session = entry->session;
	const struct tasks *tasks = session->target.tasks;
	bool foreign;

	if (tasks == NULL)
		return;
	foreign = entry->opener.uid != 0 &&
	    !tracker_saw_no_privilege_gain(tasks->tracker);
	disown_latecomers(entry);
	for (size_t i = 0; !foreign && i < tasks->count; i++)
		foreign = is_foreign(entry, tasks->list[i]);
	for (unsigned i = 0; foreign && i < session->nrefs; i++)
		if (is_moved(&session->refs[i]))
			session_detach(session, &session->refs[i]);
	if (foreign && entry->stream != NULL)
		sampler_clear(session->target.sampler);
}

static void
unplug_all(const struct source *source)
{
	struct fault ignored;

	for (struct event_group *c = next_hardware(NULL); c != NULL;
	     c = next_hardware(c))
		event_group_detach(c);
	source->commit(&ignored);
}

/* Goes on after a failure, and reports the last. */
static int
plug_all(const struct source *source, struct fault *fault)
{
	int result = 0;

	for (struct event_group *c = next_hardware(NULL); c != NULL;
	     c = next_hardware(c))
		if (event_group_attach(c, source, fault) == -1)
			result = -1;
	return (source->commit(fault) == -1 ? -1 : result);
}

static int
move(const struct source *from, const struct source *to, struct fault *fault)
{
	struct client_session *entry = NULL;
	struct fault ignored;
	int result;

	while ((entry = registry_next(entry)) != NULL)
		if (move_update_tasks(entry, fault) == -1)
			return (-1);
	while ((entry = registry_next(entry)) != NULL)
		session_freeze(entry->session, MOVED);
	unplug_all(from);
	if ((result = plug_all(to, fault)) == -1) {
		unplug_all(to);
		plug_all(from, &ignored);
		fault_set(fault, fault->kind, "the sessions stay on %s: %s",
		    from->name, fault->message);
	}
	generation_advance();
	while ((entry = registry_next(entry)) != NULL)
		session_thaw(entry->session);
	while ((entry = registry_next(entry)) != NULL)
		move_recheck_tasks(entry);
	return (result);
}

/* Refuses what can be foreseen, before any session is disturbed. */
static int
check_module(struct fault *fault)
{
	/* Busy may mean only that pmcd's own perf events hold the PMU. */
	if (kmod_acquire(fault) == -1 &&
	    (fault->kind != FAULT_BUSY || backend_live() == NULL))
		return (-1);
	for (struct event_group *c = next_hardware(NULL); c != NULL;
	     c = next_hardware(c))
		if (backend_suits_module(
			c->members, c->size, c->cgroup != NULL, fault) == -1)
			return (fail(fault, FAULT_BUSY,
			    "a live session needs perf (%s); find it with "
			    "\"pmcctl counters\", and delete it first",
			    fault->message));
	return (0);
}

int
method_backend_set(struct call *call)
{
	const char *name = call_string(call, "backend");
	const struct source *live = backend_live();
	enum backend backend = BACKEND_AUTO;
	int result = 0;

	while (strcmp(name, backend_names[backend]) != 0)
		if (backend_names[++backend] == NULL)
			return (fail(&call->fault, FAULT_PARAMS,
			    "the backend must be auto, kmod or perf, not \"%.80s\"",
			    name));
	if (backend == BACKEND_KMOD)
		result = check_module(&call->fault);
	if (result == 0 && backend != BACKEND_AUTO && live != NULL &&
	    live != backend_source(backend))
		result = move(live, backend_source(backend), &call->fault);
	if (result == 0) {
		config.backend = backend;
		log_info("the backend is set to %s", name);
		buf_take(&call->result, backend_describe());
	}
	backend_relax();
	return (result);
}
