/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>

#include "os/cgroup.h"
#include "os/machine.h"
#include "os/process.h"
#include "source/tracker.h"
#include "proto/json.h"
#include "access/access.h"
#include "session/attach.h"
#include "session/errand.h"
#include "source/backend.h"

#define PROCESSES_MAX 256

/* How long to chase a process whose threads come and go. */
#define TRIES_MAX 50
#define TRYING_NS (50 * NS_PER_MS)

static int
misshapen(struct fault *fault)
{
	return (fail(fault, FAULT_BAD_TARGET,
	    "\"target\" must be one of {\"cpus\":\"all\"}, {\"cpus\":\"0-3,8\"}, "
	    "{\"pid\":N}, {\"tid\":N} and {\"cgroup\":\"path\"}"));
}

static void
release(const struct target *target)
{
	if (target->cgroup != NULL)
		cgroup_close(target->cgroup);
	if (target->tasks == NULL)
		return;
	if (target->tasks->tracker != NULL)
		tracker_close(target->tasks->tracker);
	free(target->tasks->list);
	free(target->tasks);
}

void
attach_close(struct client_session *entry)
{
	struct target target = entry->session->target;
	uint64_t shared = event_group_shared_charge();

	session_close(entry->session);
	release(&target);
	entry->user->used[QUOTA_DESCRIPTORS] -=
	    entry->descriptors + shared - event_group_shared_charge();
}

/* What a user pays for shared counters is known only once they are joined. */
static int
charge(struct client_session *entry, uint64_t shared, struct fault *fault)
{
	int result = user_may_take(
	    entry->user, QUOTA_DESCRIPTORS, entry->descriptors + shared, fault);

	entry->user->used[QUOTA_DESCRIPTORS] += entry->descriptors + shared;
	if (result == -1)
		attach_close(entry);
	return (result);
}

int
attach_recharge(struct client_session *entry, struct fault *fault)
{
	const struct session *session = entry->session;
	uint64_t need = backend_descriptors(&session->target, session->nrows);

	if (need <= entry->descriptors)
		return (0);
	if (user_may_take(entry->user, QUOTA_DESCRIPTORS,
		need - entry->descriptors, fault) == -1)
		return (-1);
	entry->user->used[QUOTA_DESCRIPTORS] += need - entry->descriptors;
	entry->descriptors = need;
	return (0);
}

/* Releases the target if it fails. */
static int
open_session(struct call *call, struct session_request *request, size_t places,
    struct client_session *entry)
{
	struct fault *fault = &call->fault;
	size_t events = request->events->count;
	uint64_t shared = event_group_shared_charge();

	entry->descriptors = backend_descriptors(&request->target, events);
	if (user_may_take(entry->user, QUOTA_DESCRIPTORS, entry->descriptors,
		fault) == 0 &&
	    backend_open_sideband(&request->target, fault) == 0 &&
	    backend_choose(request, fault) == 0 &&
	    (entry->session = session_open(request, machine_now(), fault)) !=
		NULL)
		return (
		    charge(entry, event_group_shared_charge() - shared, fault));
	release(&request->target);
	if (fault->kind == FAULT_RESOURCES && request->target.sampler == NULL)
		fault_set(fault, FAULT_RESOURCES,
		    "the session needs %zu descriptors (%zu events on %zu %s): %s",
		    events * places, events, places,
		    request->target.tasks != NULL ? "threads" : "CPUs",
		    fault->message);
	return (-1);
}

static int
choose_cpus(struct cpus *cpus, const char *text, const struct errand *errand,
    struct fault *fault)
{
	char spelled[CPUS_TEXT_MAX];
	struct cpus online;

	if (machine_online(&online, fault) == -1)
		return (-1);
	if (errand != NULL)
		CPUS_FOREACH(cpu, &errand->former)
			cpus_add(&online, cpu);
	if (text == NULL || strcmp(text, "all") == 0) {
		*cpus = online;
		return (0);
	}
	if (cpus_parse(cpus, text, fault) == -1)
		return (-1);
	CPUS_FOREACH(cpu, cpus)
		if (!cpus_has(&online, cpu))
			return (fail(fault, FAULT_NO_TARGET,
			    "CPU %d is offline or absent; the online CPUs are "
			    "%.200s",
			    cpu, cpus_format(&online, spelled)));
	return (0);
}

static int
open_on_cpus(struct call *call, struct session_request *request, json_t *spec,
    struct client_session *entry)
{
	const char *list = json_string_value(json_object_get(spec, "cpus"));
	const char *path = json_string_value(json_object_get(spec, "cgroup"));
	struct target *target = &request->target;
	struct fault *fault = &call->fault;
	char spelled[CPUS_TEXT_MAX];

	if (json_object_size(spec) != (size_t)(list != NULL) + (path != NULL) ||
	    json_object_size(spec) == 0)
		return (misshapen(fault));
	if (request->start == START_EXEC)
		return (fail(fault, FAULT_PARAMS,
		    "\"start\":\"exec\" needs a pid or tid as the target"));
	if (access_require(&call->conn->peer, RIGHT_CPUS,
		path != NULL ? "counting a cgroup" : "counting whole CPUs",
		fault) == -1 ||
	    choose_cpus(&target->cpus, list, call->errand, fault) == -1)
		return (-1);
	if (list != NULL && strcmp(list, "all") != 0 &&
	    json_object_set_new(spec, "cpus",
		json_string(cpus_format(&target->cpus, spelled))) == -1)
		return (fail_memory(fault));
	if (entry->cgroup != NULL)
		path = entry->cgroup;
	if (path != NULL && (target->cgroup = cgroup_open(path, fault)) == NULL)
		return (-1);
	return (open_session(call, request, cpus_count(&target->cpus), entry));
}

static int
compare_tasks(const void *a, const void *b)
{
	return (((const struct task *)a)->tid - ((const struct task *)b)->tid);
}

/* By any of its threads' numbers, a process can be named many times over. */
static bool
is_listed(const struct tasks *tasks, pid_t tid)
{
	for (size_t i = 0; i < tasks->count; i++)
		if (tasks->list[i].tid == tid)
			return (true);
	return (false);
}

/* The processes' threads as they are now, in order and each once. */
static int
list_tasks(struct call *call, const struct process *processes, size_t count,
    struct tasks *tasks)
{
	const struct peer *peer = &call->conn->peer;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (!is_listed(tasks, processes[i].id) &&
		    process_threads(&processes[i],
			access_has(peer, RIGHT_ALL_USERS) ? NULL : peer, tasks,
			&call->fault) == -1)
			return (-1);
	if (tasks->list == NULL)
		return (0);
	qsort(tasks->list, tasks->count, sizeof(*tasks->list), compare_tasks);
	for (size_t i = 0; i < tasks->count; i++)
		if (kept == 0 ||
		    tasks->list[kept - 1].tid != tasks->list[i].tid)
			tasks->list[kept++] = tasks->list[i];
	tasks->count = kept;
	return (0);
}

static bool
includes(const struct tasks *whole, const struct tasks *part)
{
	for (size_t i = 0; i < part->count; i++)
		if (whole->list == NULL ||
		    bsearch(&part->list[i], whole->list, whole->count,
			sizeof(*whole->list), compare_tasks) == NULL)
			return (false);
	return (true);
}

/* A setuid exec between one look and the watch shows in a second look. */
static int
look_again(struct call *call, const struct process *processes, size_t count)
{
	struct tasks now = { 0 };
	int result = 0;

	if (!access_has(&call->conn->peer, RIGHT_ALL_USERS))
		result = list_tasks(call, processes, count, &now);
	free(now.list);
	return (result);
}

static int
attach_once(struct call *call, struct session_request *request,
    const struct process *processes, size_t count, struct client_session *entry)
{
	struct tasks *tasks = calloc(1, sizeof(*tasks));

	if ((request->target.tasks = tasks) == NULL)
		return (fail_memory(&call->fault));
	tasks->whole = processes[0].whole;
	tasks->granted = call->granting;
	tasks->inherit = call_flag(call, "inherit", !call->granting);
	tasks->on_exec = request->start == START_EXEC;
	if (list_tasks(call, processes, count, tasks) == -1 ||
	    user_may_take(call->conn->user, QUOTA_DESCRIPTORS,
		backend_descriptors(&request->target, request->events->count),
		&call->fault) == -1 ||
	    (tasks->tracker = tracker_open(tasks, &call->fault)) == NULL ||
	    look_again(call, processes, count) == -1) {
		release(&request->target);
		return (-1);
	}
	if (open_session(call, request, tasks->count, entry) == -1)
		return (-1);
	/*
	 * A fork has to copy the counters, which keeps it slower than the
	 * daemon that follows it.  With no counters, forks could swamp the
	 * daemon.
	 */
	if (entry->session->nrefs == 0)
		tracker_ignore_new_tasks(tasks->tracker);
	return (0);
}

/*
 * Threads are attached by number, so the list is checked again afterwards.  One
 * that has gone may have passed its number to a stranger's, and one that is new
 * may or may not have inherited the counters.  One that executed a setuid
 * program just before it was attached has kept them.  Each calls for another
 * try.
 */
static int
attach_tasks(struct call *call, struct session_request *request,
    const struct process *processes, size_t count, struct client_session *entry)
{
	uint64_t deadline = machine_now() + TRYING_NS;
	bool last = false;

	for (int tries = 1; !last; tries++) {
		struct tasks after = { 0 }, *before;
		bool owned, safe, complete;

		if (attach_once(call, request, processes, count, entry) == -1)
			return (-1);
		before = request->target.tasks;
		owned = list_tasks(call, processes, count, &after) == 0;
		safe = access_has(&call->conn->peer, RIGHT_ALL_USERS) ||
		    (includes(&after, before) &&
			tracker_saw_no_privilege_gain(before->tracker));
		complete = includes(before, &after) || !before->inherit;
		free(after.list);
		last = tries == TRIES_MAX || machine_now() > deadline;
		if (owned && safe && !complete && last)
			tracker_note_gap(before->tracker,
			    "threads were starting while pmcd attached, and "
			    "some may not be counted");
		if (owned && safe && (complete || last))
			return (0);
		attach_close(entry);
		if (!owned)
			return (-1);
	}
	return (fail(&call->fault, FAULT_BUSY,
	    "the target's threads come, go or execute setuid programs faster "
	    "than pmcd can attach to them; try again, or measure it from its start"));
}

static int
open_on_tasks(struct call *call, struct session_request *request,
    const json_t *ids, bool whole, struct client_session *entry)
{
	size_t count = json_is_array(ids) ? json_array_size(ids) : 1;
	struct process processes[PROCESSES_MAX];
	int result;

	if (count == 0 || count > PROCESSES_MAX)
		return (fail(&call->fault, FAULT_BAD_TARGET,
		    "a target takes 1 to %d pids or tids, not %zu",
		    PROCESSES_MAX, count));
	for (size_t i = 0; i < count; i++) {
		json_int_t id = json_integer_value(
		    json_is_array(ids) ? json_array_get(ids, i) : ids);

		if (id < 1 || id > INT32_MAX)
			return (fail(&call->fault, FAULT_BAD_TARGET,
			    "\"%s\" must be a whole number from 1 to %d, or an "
			    "array of them",
			    whole ? "pid" : "tid", INT32_MAX));
		processes[i] =
		    (struct process){ .asked = (pid_t)id, .whole = whole };
	}
	if (entry->per_cpu)
		return (fail(&call->fault, FAULT_PARAMS,
		    "per-CPU values need CPUs or a cgroup as the target"));
	request->per_cpu = false;
	if (process_pin(processes, count, &call->conn->peer, &call->fault) ==
	    -1)
		return (-1);
	result = attach_tasks(call, request, processes, count, entry);
	process_unpin(processes, count);
	return (result);
}

static int
open_detached(struct call *call, struct session_request *request,
    struct client_session *entry)
{
	uint64_t shared = event_group_shared_charge();

	request->target.cpus = *call->errand->detached;
	request->target.detached = true;
	request->hardware = request->software = &no_source;
	entry->session = session_open(request, machine_now(), &call->fault);
	/* It is never refused, but attach_close() refunds it like any other. */
	entry->user->used[QUOTA_DESCRIPTORS] +=
	    event_group_shared_charge() - shared;
	return (entry->session == NULL ? -1 : 0);
}

int
attach_open(struct call *call, struct session_request *request,
    struct client_session *entry)
{
	json_t *spec = json_object_get(call->params, "target");
	const json_t *pids = json_object_get(spec, "pid");
	const json_t *ids = pids != NULL ? pids : json_object_get(spec, "tid");
	int result;

	entry->user = call->conn->user;
	if (ids != NULL && json_object_size(spec) > 1)
		return (misshapen(&call->fault));
	if (call->errand != NULL && call->errand->detached != NULL)
		result = open_detached(call, request, entry);
	else if (ids != NULL)
		result = open_on_tasks(call, request, ids, ids == pids, entry);
	else
		result = open_on_cpus(call, request, spec, entry);
	if (result == -1)
		return (-1);
	if ((entry->target = proto_json_dump(spec, JSON_ENSURE_ASCII)) != NULL)
		return (0);
	attach_close(entry);
	return (fail_memory(&call->fault));
}
