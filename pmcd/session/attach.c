/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Attaches a new session to its CPUs, cgroup or tasks, if its owner may count
 * them.
 */

#include <stdlib.h>

#include "access/access.h"
#include "os/cgroup.h"
#include "os/machine.h"
#include "os/process.h"
#include "session/attach.h"
#include "session/sample_stream.h"
#include "source/backend.h"
#include "source/tracker.h"

/* How long to keep trying on a process whose threads come and go. */
#define TRIES_MAX 50
#define TRYING_NS (50 * NS_PER_MS)

/* One call of attach_open(). */
struct attach {
	struct client_session *cs;
	const struct session_spec *spec;
	struct session_request request;
	struct process processes[TARGET_IDS_MAX];
	struct fault *fault;
};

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
attach_close(struct client_session *cs)
{
	struct target target = cs->session->target;

	session_close(cs->session);
	cs->session = NULL;
	release(&target);
	quota_refund(cs->user, QUOTA_DESCRIPTORS, cs->descriptors);
	cs->descriptors = 0;
}

int
attach_recharge(struct client_session *cs, struct fault *fault)
{
	const struct session *session = cs->session;
	uint64_t need = backend_descriptors(&session->target, session->nrows);
	uint64_t more = need > cs->descriptors ? need - cs->descriptors : 0;

	if (quota_check(cs->user, QUOTA_DESCRIPTORS, more, fault) == -1)
		return (-1);
	quota_charge(cs->user, QUOTA_DESCRIPTORS, more);
	cs->descriptors += more;
	return (0);
}

static int
check_descriptors(const struct attach *at)
{
	return (quota_check(at->cs->user, QUOTA_DESCRIPTORS,
	    backend_descriptors(&at->request.target, at->spec->events.count),
	    at->fault));
}

/*
 * Opens the counters on so many threads or CPUs, or else releases the target.
 * What the user pays for shared counters is known only once they are joined, so
 * the quota is checked again afterwards.
 */
static int
open_session(struct attach *at, size_t places)
{
	struct session_request *request = &at->request;
	struct client_session *cs = at->cs;
	struct fault *fault = at->fault;
	size_t events = request->events->count;

	if (check_descriptors(at) == -1 ||
	    (cs->session = backend_open_session(request, fault)) == NULL)
		release(&request->target);
	else if (attach_recharge(cs, fault) == -1 ||
	    quota_check_root_reserve(cs->user, fault) == -1)
		attach_close(cs);
	else
		return (0);
	if (fault->kind == FAULT_RESOURCES && request->target.sampler == NULL)
		fault_set(fault, FAULT_RESOURCES,
		    "the session needs %zu descriptors (%zu events on %zu %s): %s",
		    events * places, events, places,
		    request->target.tasks != NULL ? "threads" : "CPUs",
		    fault->message);
	return (-1);
}

static int
choose_cpus(
    struct cpus *cpus, const struct session_spec *spec, struct fault *fault)
{
	char list[CPUS_TEXT_MAX];
	struct cpus online;

	if (machine_online(&online, fault) == -1)
		return (-1);
	CPUS_FOREACH(cpu, &spec->former_cpus)
		cpus_add(&online, cpu);
	*cpus = spec->target.all_cpus ? online : spec->target.cpus;
	CPUS_FOREACH(cpu, cpus)
		if (!cpus_has(&online, cpu))
			return (fail(fault, FAULT_NO_TARGET,
			    "CPU %d is offline or absent; the online CPUs are "
			    "%.200s",
			    cpu, cpus_format(&online, list)));
	return (0);
}

static int
open_on_cpus(struct attach *at)
{
	const char *path = at->spec->target.cgroup;
	struct target *target = &at->request.target;

	if (access_require(at->spec->peer, RIGHT_CPUS,
		path != NULL ? "counting a cgroup" : "counting whole CPUs",
		at->fault) == -1 ||
	    choose_cpus(&target->cpus, at->spec, at->fault) == -1 ||
	    (path != NULL &&
		(target->cgroup = cgroup_open(path, at->fault)) == NULL))
		return (-1);
	return (open_session(at, cpus_count(&target->cpus)));
}

static int
compare_tasks(const void *a, const void *b)
{
	return (((const struct task *)a)->tid - ((const struct task *)b)->tid);
}

/* A process can be named many times over, by each of its threads' numbers. */
static bool
is_listed(const struct tasks *tasks, pid_t tid)
{
	for (size_t i = 0; i < tasks->count; i++)
		if (tasks->list[i].tid == tid)
			return (true);
	return (false);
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

/* The peer who must own every task, or NULL if it may count anyone's. */
static const struct peer *
required_owner(const struct attach *at)
{
	const struct peer *peer = at->spec->peer;

	return (access_has(peer, RIGHT_ALL_USERS) ? NULL : peer);
}

/* Lists the target's threads as they are now, in order and each once. */
static int
list_tasks(const struct attach *at, struct tasks *tasks)
{
	size_t kept = 0;

	for (size_t i = 0; i < at->spec->target.nids; i++)
		if (!is_listed(tasks, at->processes[i].id) &&
		    process_threads(&at->processes[i], required_owner(at),
			tasks, at->fault) == -1)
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

/* This finds a setuid exec that came before the tracker was opened. */
static int
recheck_owner(const struct attach *at)
{
	struct tasks now = { 0 };
	int result = required_owner(at) != NULL ? list_tasks(at, &now) : 0;

	free(now.list);
	return (result);
}

static int
attach_once(struct attach *at)
{
	struct tasks *tasks = calloc(1, sizeof(*tasks));

	if ((at->request.target.tasks = tasks) == NULL)
		return (fail_memory(at->fault));
	tasks->whole = at->spec->target.kind == TARGET_PROCESSES;
	tasks->granted = at->spec->granted;
	tasks->inherit = at->spec->inherit;
	tasks->on_exec = at->spec->start == START_EXEC;
	if (list_tasks(at, tasks) == -1 || check_descriptors(at) == -1 ||
	    (tasks->tracker = tracker_open(tasks, at->fault)) == NULL ||
	    recheck_owner(at) == -1) {
		release(&at->request.target);
		return (-1);
	}
	if (open_session(at, tasks->count) == -1)
		return (-1);
	/*
	 * A fork has to copy the counters, which keeps it slower than the
	 * daemon that follows it.  With no counters, forks could swamp the
	 * daemon.
	 */
	if (at->cs->session->nrefs == 0)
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
attach_tasks(struct attach *at)
{
	uint64_t deadline = machine_now() + TRYING_NS;
	bool last = false;

	for (int tries = 1; !last; tries++) {
		struct tasks after = { 0 }, *before;
		bool owned, safe, complete;

		if (attach_once(at) == -1)
			return (-1);
		before = at->request.target.tasks;
		owned = list_tasks(at, &after) == 0;
		safe = required_owner(at) == NULL ||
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
		attach_close(at->cs);
		if (!owned)
			return (-1);
	}
	return (fail(at->fault, FAULT_BUSY,
	    "the target's threads come, go or execute setuid programs faster "
	    "than pmcd can attach to them; try again, or measure it from its start"));
}

static int
open_on_tasks(struct attach *at)
{
	const struct target_spec *target = &at->spec->target;
	int result;

	for (size_t i = 0; i < target->nids; i++)
		at->processes[i] = (struct process){ .asked = target->ids[i],
			.whole = target->kind == TARGET_PROCESSES };
	if (process_pin(
		at->processes, target->nids, at->spec->peer, at->fault) == -1)
		return (-1);
	result = attach_tasks(at);
	process_unpin(at->processes, target->nids);
	return (result);
}

static int
open_detached(struct attach *at)
{
	struct session_request *request = &at->request;

	request->target.cpus = at->spec->former_cpus;
	request->target.detached = true;
	request->hardware = request->software = &no_source;
	at->cs->session = session_open(request, machine_now(), at->fault);
	return (at->cs->session == NULL ? -1 : 0);
}

int
attach_open(struct client_session *cs, const struct session_spec *spec,
    struct fault *fault)
{
	bool tasks = target_is_tasks(&spec->target);
	struct attach at = { .cs = cs, .spec = spec, .fault = fault };

	at.request = (struct session_request){
		.user = spec->user->uid != USER_SYSTEM ? spec->user->uid : 0,
		.events = &spec->events,
		.start = spec->start,
		/* A named session may be read by CPU by some other client. */
		.per_cpu = !tasks && (spec->per_cpu || spec->name != NULL)
	};
	if (at.request.user != 0)
		at.request.shared_descriptors =
		    &cs->user->used[QUOTA_DESCRIPTORS];
	if (cs->stream != NULL)
		at.request.target.sampler = &cs->stream->sampler;
	if (spec->detached)
		return (open_detached(&at));
	return (tasks ? open_on_tasks(&at) : open_on_cpus(&at));
}
