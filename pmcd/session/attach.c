/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Attaches a session to its CPUs, cgroup or tasks, if its owner may count them.
 */

#include <sys/param.h>

#include <stdlib.h>

#include "access/access.h"
#include "os/cgroup.h"
#include "os/machine.h"
#include "session/attach.h"
#include "session/sample_stream.h"
#include "source/attacher.h"
#include "source/backend.h"
#include "source/tracker.h"

/* An attach to tasks that is under way. */
struct attach {
	LIST_ENTRY(attach) link;
	struct client_session *cs;
	const struct session_spec *spec; /* NULL if the session is not new */
	struct session_request request;
	struct attacher *attacher;
	bool attached; /* only the baselines remain to be read */
	struct prefetch prefetch;
	size_t threads; /* the most that it has asked descriptors for */
	pid_t *dead;
	size_t nprocesses;
	struct process processes[];
};

static LIST_HEAD(, attach) attaches = LIST_HEAD_INITIALIZER(attaches);

static void
release_target(const struct target *target)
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

static void
set_charge(struct client_session *cs, uint64_t descriptors)
{
	quota_refund(cs->user, QUOTA_DESCRIPTORS, cs->descriptors);
	quota_charge(cs->user, QUOTA_DESCRIPTORS, descriptors);
	cs->descriptors = descriptors;
}

/*
 * Returns the descriptors that each thread needs.  An event that cannot be
 * counted takes none, and one may take several: for the kinds of core, or to
 * lead a pack.  An event in the module is charged for the move to perf.
 */
static size_t
countable_events(const struct session *session)
{
	size_t events = 0;

	for (unsigned i = 0; session != NULL && i < session->nrefs; i++) {
		const struct event_group *group = session->refs[i].group;
		size_t each = 0;

		if (group->tasks != NULL && group->tasks->count > 0 &&
		    group->sampler == NULL)
			each = group->source->descriptors(group->instances[0]) /
			    group->tasks->count;
		events += MAX(each, group->size);
	}
	return (events);
}

static uint64_t
descriptors_for(const struct client_session *cs, size_t threads)
{
	return (backend_descriptors(
	    threads, countable_events(cs->session), cs->stream != NULL));
}

/* Charges for counters on so many threads, or with 0 on CPUs. */
static int
charge(struct client_session *cs, size_t threads, struct fault *fault)
{
	uint64_t need = descriptors_for(cs, threads);
	uint64_t more = need > cs->descriptors ? need - cs->descriptors : 0;

	if ((more > 0 || threads == 0) &&
	    quota_check(cs->user, QUOTA_DESCRIPTORS, more, fault) == -1)
		return (-1);
	set_charge(cs, cs->descriptors + more);
	return (0);
}

static void
explain_shortage(
    const struct session_request *request, size_t places, struct fault *fault)
{
	size_t events = request->events->count;

	if (fault->kind == FAULT_RESOURCES && request->target.sampler == NULL)
		fault_set(fault, FAULT_RESOURCES,
		    "the session needs %zu descriptors (%zu events on %zu %s): %s",
		    events * places, events, places,
		    request->target.tasks != NULL ? "threads" : "CPUs",
		    fault->message);
}

/* A session with a name outlives its client, so it can wait for its target. */
static bool
may_wait(const struct session_spec *spec)
{
	return (spec->name != NULL || spec->parent != NULL);
}

static int
choose_cpus(
    struct cpus *cpus, const struct session_spec *spec, struct fault *fault)
{
	char list[CPUS_TEXT_MAX];
	struct cpus online;

	if (machine_online(&online, fault) == -1)
		return (-1);
	*cpus = spec->target.all_cpus ? online : spec->target.cpus;
	if (spec->target.all_cpus)
		cpus_add_all(cpus, &spec->former_cpus);
	CPUS_FOREACH(cpu, cpus)
		if (!cpus_has(&online, cpu) && !may_wait(spec))
			return (fail(fault, FAULT_NO_TARGET,
			    "CPU %d is offline or absent; the online CPUs are "
			    "%.200s",
			    cpu, cpus_format(&online, list)));
	return (0);
}

/* Nobody is left to wait for a path that is surely a mistake. */
static struct cgroup *
open_cgroup(const struct session_spec *spec, struct fault *fault)
{
	const char *path = spec->target.cgroup;
	struct fault advice;
	bool suspect = spec->id == 0 && spec->parent == NULL &&
	    cgroup_pattern_check(path, &advice) == -1;
	struct cgroup *cgroup =
	    cgroup_open(path, suspect || !may_wait(spec), fault);

	if (cgroup == NULL && suspect && fault->kind == FAULT_NO_TARGET)
		fault_set(fault, FAULT_NO_TARGET, "%s", advice.message);
	return (cgroup);
}

/* A cgroup set's rights are checked for it, and hold for its members. */
static int
check_right(const struct session_spec *spec, struct fault *fault)
{
	if (spec->parent != NULL)
		return (0);
	return (access_require(spec->peer, RIGHT_CPUS,
	    spec->target.kind == TARGET_CGROUP ? "counting a cgroup" :
						 "counting whole CPUs",
	    fault));
}

/* What the user pays for shared counters is known only once they are joined. */
static int
open_on_cpus(struct client_session *cs, const struct session_spec *spec,
    struct session_request *request, struct fault *fault)
{
	struct target *target = &request->target;

	if (check_right(spec, fault) == -1 ||
	    choose_cpus(&target->cpus, spec, fault) == -1 ||
	    (spec->target.cgroup != NULL &&
		(target->cgroup = open_cgroup(spec, fault)) == NULL))
		return (-1);
	cs->all_cpus = spec->target.all_cpus;
	if ((cs->session = backend_open_session(request, fault)) == NULL)
		release_target(target);
	else if (charge(cs, 0, fault) == 0 &&
	    quota_check_root_reserve(cs->user, fault) == 0)
		return (0);
	explain_shortage(request, cpus_count(&target->cpus), fault);
	return (-1);
}

/* Walks the groups that are being attached, each once.  Start with *i at 0. */
static struct event_group *
next_group(const struct attach *at, unsigned *i)
{
	const struct session *session = at->cs->session;

	while (*i < session->nrefs) {
		const struct group_ref *ref = &session->refs[(*i)++];

		if (!ref->repeated &&
		    (at->spec != NULL || ref->group->instances[0]->suspended))
			return (ref->group);
	}
	return (NULL);
}

static void
close_new(void *arg)
{
	struct attach *at = arg;

	session_close(at->cs->session);
	at->cs->session = NULL;
	set_charge(at->cs, 0);
}

/*
 * Root's reserve is checked while the attacher holds its own descriptors, whose
 * numbers would otherwise pass for free ones.
 */
static int
open_new(void *arg, struct fault *fault)
{
	struct attach *at = arg;

	if ((at->cs->session = backend_open_session(&at->request, fault)) ==
	    NULL)
		return (-1);
	if (quota_check_root_reserve(at->cs->user, fault) == 0)
		return (at->cs->session->nrefs > 0);
	close_new(at);
	return (-1);
}

static void
close_again(void *arg)
{
	struct event_group *group;
	struct fault ignored;

	for (unsigned i = 0; (group = next_group(arg, &i)) != NULL;) {
		const struct source *source = group->source;

		event_group_suspend(group, group->instances[0]->coverage.cause);
		source->commit(&ignored);
	}
}

/* Counters that wait for an exec must not, if it has come in the meantime. */
static int
open_again(void *arg, struct fault *fault)
{
	struct attach *at = arg;
	struct session *session = at->cs->session;
	struct event_group *group;

	session_notice(session,
	    tracker_status(session->target.tasks->tracker)->exec_at, 0);
	for (unsigned i = 0; (group = next_group(at, &i)) != NULL;) {
		const struct source *source = at->request.hardware;

		if (source == NULL || !event_group_is_hardware(group))
			source = backend_source_for(group);
		if (event_group_attach(group, source, fault) == -1) {
			close_again(at);
			source->commit(&(struct fault){ 0 });
			return (-1);
		}
	}
	/* A source that sees all the groups at once can pack them. */
	for (unsigned i = 0; (group = next_group(at, &i)) != NULL;)
		if (group->source->commit(fault) == -1) {
			close_again(at);
			return (-1);
		}
	return (1);
}

static int
add_task(void *arg, struct task task, struct fault *fault)
{
	const struct attach *at = arg;
	struct event_group *group;
	struct refusal refusal;

	for (unsigned i = 0; (group = next_group(arg, &i)) != NULL;)
		if (group->source->add_task != NULL &&
		    group->source->add_task(
			group->instances[0], task, &refusal) == -1) {
			*fault = refusal.fault;
			return (-1);
		}
	return (quota_check_root_reserve(at->cs->user, fault));
}

static void
remove_task(void *arg, pid_t tid)
{
	struct event_group *group;

	for (unsigned i = 0; (group = next_group(arg, &i)) != NULL;)
		if (group->source->remove_task != NULL)
			group->source->remove_task(group->instances[0], tid);
}

static int
reserve(void *arg, size_t threads, struct fault *fault)
{
	struct attach *at = arg;

	if (threads > at->threads)
		at->threads = threads;
	return (charge(at->cs, threads, fault));
}

static struct attach *
new_attach(struct client_session *cs, size_t nprocesses, struct fault *fault)
{
	struct attach *at =
	    calloc(1, sizeof(*at) + nprocesses * sizeof(at->processes[0]));

	if (at == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	at->cs = cs;
	LIST_INSERT_HEAD(&attaches, at, link);
	return (cs->attach = at);
}

/* Unless it has succeeded, this also undoes the attach. */
static void
end_attach(struct client_session *cs, bool succeeded)
{
	struct attach *at = cs->attach;

	if (at->attacher != NULL && !succeeded)
		attacher_restart(at->attacher);
	if (at->attacher != NULL)
		attacher_free(at->attacher);
	if (at->spec != NULL && !succeeded)
		release_target(&at->request.target);
	if (at->spec == NULL && cs->stream != NULL)
		stream_end_attach(cs->stream);
	process_unpin(at->processes, at->nprocesses);
	LIST_REMOVE(at, link);
	free(at->dead);
	free(at);
	cs->attach = NULL;
}

static int
start_attacher(
    struct attach *at, struct attach_request request, struct fault *fault)
{
	request.owner = at->cs->opener.root ? NULL : &at->cs->opener;
	if (request.search)
		request.known_until =
		    process_birth_mark(machine_now() - request.tasks->known_at);
	request.processes = at->processes;
	request.nprocesses = at->nprocesses;
	request.open = at->spec != NULL ? open_new : open_again;
	request.close = at->spec != NULL ? close_new : close_again;
	request.add = add_task;
	request.remove = remove_task;
	request.reserve = reserve;
	request.arg = at;
	at->attacher = attacher_new(&request, fault);
	return (at->attacher == NULL ? -1 : 0);
}

static int
pin_asked(struct attach *at, struct fault *fault)
{
	const struct target_spec *target = &at->spec->target;

	for (size_t i = 0; i < target->nids; i++)
		at->processes[i] = (struct process){ .asked = target->ids[i],
			.whole = target->kind == TARGET_PROCESSES };
	if (process_pin(at->processes, target->nids, at->spec->peer, fault) ==
	    -1)
		return (-1);
	at->nprocesses = target->nids;
	return (0);
}

/* Saved ids are the daemon's own.  One that has just ended is skipped. */
static int
pin_saved(
    struct attach *at, const struct saved_tasks *saved, struct fault *fault)
{
	if ((at->dead = calloc(saved->dead.count + 1, sizeof(*at->dead))) ==
	    NULL)
		return (fail_memory(fault));
	for (size_t i = 0; i < saved->dead.count; i++)
		at->dead[i] = saved->dead.list[i].tid;
	for (size_t i = 0; i < saved->alive.count; i++) {
		struct process *process = &at->processes[at->nprocesses];

		*process = (struct process){ .asked = saved->alive.list[i].tid,
			.whole = at->spec->target.kind == TARGET_PROCESSES };
		if (process_pin(process, 1, &at->cs->opener, fault) == 0)
			at->nprocesses++;
		else if (fault->kind != FAULT_NO_TARGET)
			return (-1);
	}
	return (0);
}

static int
begin_on_tasks(struct client_session *cs, const struct session_spec *spec,
    const struct saved_tasks *saved, const struct session_request *request,
    struct fault *fault)
{
	struct attach *at = new_attach(
	    cs, saved != NULL ? saved->alive.count : spec->target.nids, fault);
	struct tasks *tasks;

	if (at == NULL)
		return (-1);
	at->spec = spec;
	at->request = *request;
	at->request.start = START_MANUAL;
	if ((tasks = at->request.target.tasks = malloc(sizeof(*tasks))) == NULL)
		return (fail_memory(fault));
	*tasks = (struct tasks){ .since = saved != NULL ? saved->since :
							  process_birth_mark(0),
		.known_at = saved != NULL ? saved->known_at : machine_now(),
		.whole = spec->target.kind == TARGET_PROCESSES,
		.inherit = spec->inherit,
		.on_exec = spec->start == START_EXEC,
		.at_once = spec->start == START_NOW,
		.granted = spec->granted };
	if ((saved != NULL ? pin_saved(at, saved, fault) :
			     pin_asked(at, fault)) == -1)
		return (-1);
	return (start_attacher(at,
	    (struct attach_request){ .tasks = tasks,
		.sampler = request->target.sampler,
		.search = saved != NULL,
		.dead = at->dead,
		.ndead = saved != NULL ? saved->dead.count : 0 },
	    fault));
}

static int
open_on_set(struct client_session *cs, const struct session_spec *spec,
    struct session_request *request, struct fault *fault)
{
	if (check_right(spec, fault) == -1 ||
	    choose_cpus(&request->target.cpus, spec, fault) == -1)
		return (-1);
	request->target.delegated = true;
	cs->session = session_open(request, machine_now(), fault);
	return (cs->session == NULL ? -1 : 0);
}

int
attach_begin(struct client_session *cs, const struct session_spec *spec,
    const struct saved_tasks *saved, struct fault *fault)
{
	bool tasks = target_is_tasks(&spec->target);
	bool set = target_is_set(&spec->target);
	struct session_request request = {
		.user = spec->user->uid != USER_SYSTEM ? spec->user->uid : 0,
		.events = &spec->events,
		.start = spec->start,
		/* A named session may be read by CPU by some other client. */
		.per_cpu =
		    !tasks && !set && (spec->per_cpu || spec->name != NULL)
	};

	if (request.user != 0)
		request.shared_descriptors = &cs->user->used[QUOTA_DESCRIPTORS];
	if (cs->stream != NULL)
		request.target.sampler = &cs->stream->sampler;
	if (!spec->detached && set)
		return (open_on_set(cs, spec, &request, fault));
	if (!spec->detached)
		return (tasks ?
			begin_on_tasks(cs, spec, saved, &request, fault) :
			open_on_cpus(cs, spec, &request, fault));
	request.target.cpus = spec->former_cpus;
	request.target.detached = true;
	cs->session = session_open(&request, machine_now(), fault);
	return (cs->session == NULL ? -1 : 0);
}

int
attach_reserve(struct client_session *cs, struct fault *fault)
{
	const struct tasks *tasks = cs->session->target.tasks;
	struct task *list;
	size_t count;

	if (tasks == NULL || cs->session->released)
		return (0);
	if (tracker_tasks(tasks->tracker, &list, &count, fault) == -1)
		return (-1);
	free(list);
	return (charge(cs, count, fault));
}

int
attach_again(struct client_session *cs, const struct source *hardware,
    bool search, struct fault *fault)
{
	if (cs->attach != NULL)
		end_attach(cs, false);
	if (new_attach(cs, 0, fault) == NULL)
		return (-1);
	cs->attach->request.hardware = hardware;
	if (cs->stream != NULL)
		stream_begin_attach(cs->stream);
	if (start_attacher(cs->attach,
		(struct attach_request){
		    .tasks = cs->session->target.tasks, .search = search },
		fault) == 0)
		return (0);
	end_attach(cs, false);
	return (-1);
}

/* The baselines of a large target are also read in steps. */
static int
finish_new(struct attach *at, struct fault *fault)
{
	struct session *session = at->cs->session;
	struct tasks *tasks = session->target.tasks;
	int result;

	if (at->spec->start == START_NOW &&
	    !session_prefetch(session, &at->prefetch))
		return (1);
	tasks->at_once = false;
	result = charge(at->cs, tasks->count, fault);
	if (result == 0)
		result = session_begin(
		    session, at->spec->start, machine_now(), fault);
	if (result == 0)
		set_charge(at->cs, descriptors_for(at->cs, tasks->count));
	return (result);
}

/* A session that is still waiting for its exec has missed nothing. */
static int
finish_again(struct attach *at)
{
	struct session *session = at->cs->session;
	struct event_group *group;
	struct count unused;

	if (!session_prefetch(session, &at->prefetch))
		return (1);
	for (unsigned i = 0; (group = next_group(at, &i)) != NULL;)
		event_group_resume(group);
	session_end_prefetch(session);
	session_notice(session,
	    tracker_status(session->target.tasks->tracker)->exec_at, 0);
	for (unsigned r = 0; !session->begun && r < session->nrows; r++)
		session_read(session, r, 0, &unused, 1);
	return (0);
}

int
attach_step(struct client_session *cs, struct fault *fault)
{
	struct attach *at = cs->attach;
	int result = 0;

	if (at == NULL)
		return (0);
	if (!at->attached)
		result = attacher_step(at->attacher, fault);
	if ((at->attached = result == 0))
		result =
		    at->spec != NULL ? finish_new(at, fault) : finish_again(at);
	if (result == -1 && at->spec != NULL)
		explain_shortage(&at->request, at->threads, fault);
	if (result != 1)
		end_attach(cs, result == 0);
	return (result);
}

void
attach_restart_all(void)
{
	struct attach *at;

	LIST_FOREACH(at, &attaches, link) {
		attacher_restart(at->attacher);
		at->attached = false;
		at->prefetch = (struct prefetch){ 0 };
	}
}

/* A sampler keeps its rings, and so its charge, until the session closes. */
void
attach_release(struct client_session *cs)
{
	if (cs->attach != NULL)
		end_attach(cs, false);
	session_release(cs->session);
	if (cs->stream == NULL)
		set_charge(cs, 0);
}

void
attach_close(struct client_session *cs)
{
	struct target target;

	if (cs->attach != NULL)
		end_attach(cs, false);
	set_charge(cs, 0);
	if (cs->session == NULL)
		return;
	target = cs->session->target;
	session_close(cs->session);
	cs->session = NULL;
	release_target(&target);
}
