/* SPDX-License-Identifier: BSD-2-Clause */

/* The methods that open, start, stop, reset and close a session. */

#include <inttypes.h>
#include <stdlib.h>

#include "access/access.h"
#include "events/event.h"
#include "method/session.h"
#include "os/machine.h"
#include "proto/clock.h"
#include "rpc/read_time.h"
#include "session/cgroup_set.h"
#include "session/checkpoint.h"
#include "session/description.h"
#include "session/persist.h"
#include "session/reopen.h"
#include "session/sample_stream.h"
#include "session/update.h"
#include "source/tracker.h"

#define CONFLICTS_MAX 3 /* names that a fault has room for */

/*
 * Giving one thread many counters is a long step.  The call then pauses, since
 * one request each would not let the other clients catch up.
 */
#define MANY_EVENTS 64
#define PAUSE_NS NS_PER_MS

static bool
has_conflict(const struct session *session)
{
	for (unsigned i = 0; i < session->nrefs; i++)
		if (event_group_conflicts(session->refs[i].group))
			return (true);
	return (false);
}

/* If a call has failed as busy, names the sessions that are in its way. */
static void
name_conflicts(struct call *call)
{
	const char *lead = "; the counters are held by ";
	struct fault *fault = &call->fault;
	unsigned shown = 0;
	bool hidden = false;

	for (struct client_session *cs = registry_next(NULL);
	     cs != NULL && fault->kind == FAULT_BUSY; cs = registry_next(cs)) {
		if (!has_conflict(cs->session))
			continue;
		if (!registry_may_read(cs, call->conn)) {
			hidden = true;
		} else if (shown++ < CONFLICTS_MAX) {
			if (cs->name != NULL)
				fault_set(fault, FAULT_BUSY, "%s%s%s/%s",
				    fault->message, lead, user_name(cs->user),
				    cs->name);
			else
				fault_set(fault, FAULT_BUSY,
				    "%s%ssession %" PRIu64 " of %s",
				    fault->message, lead, cs->id,
				    user_name(cs->user));
			lead = ", ";
		}
	}
	if (shown > CONFLICTS_MAX)
		fault_set(fault, FAULT_BUSY, "%s, %u more", fault->message,
		    shown - CONFLICTS_MAX);
	if (hidden)
		fault_set(fault, FAULT_BUSY, "%s%sanother user", fault->message,
		    lead);
}

/* The progress of a call that creates a session. */
struct creation {
	struct session_spec spec;
	struct event_parser parser;
	bool parsed;
	struct client_session *cs; /* while it is being attached */
	uint64_t resume_at; /* by the real clock, even in the simulator */
	uint64_t set_id;    /* of a cgroup set whose members are being opened */
};

static void
free_creation(void *arg)
{
	struct creation *creation = arg;

	if (creation->cs != NULL)
		session_create_abandon(creation->cs);
	event_parser_free(&creation->parser);
	spec_free(&creation->spec);
	free(creation);
}

/* Returns 1 if there is more to do, as the steps that it takes do. */
static int
continue_creation(struct call *call, struct creation *creation)
{
	struct session_spec *spec = &creation->spec;
	struct fault *fault = &call->fault;
	int more;

	if (!creation->parsed) {
		more = event_parse_step(&creation->parser, &spec->events,
		    json_object_get(call->params, "events"),
		    access_has(spec->peer, RIGHT_TRACEPOINTS), fault);
		if (more != 0)
			return (more);
		if (spec_parse(spec, call->params, fault) == -1)
			return (-1);
		creation->parsed = true;
	}
	if (creation->cs == NULL) {
		if (spec->copy_bytes != 0 &&
		    (more = copy_ring_open(&spec->copies, spec->user, fault)) !=
			0)
			return (more);
		if ((creation->cs = session_create_begin(spec, NULL, fault)) ==
		    NULL)
			return (-1);
	}
	if ((more = session_create_step(creation->cs, spec, fault)) == 0)
		call->cs = creation->cs;
	if (more != 1)
		creation->cs = NULL;
	return (more);
}

int
method_create_session(struct call *call, bool granted)
{
	struct creation *creation = call->state;
	uint64_t began;
	int more;

	if (creation == NULL) {
		if ((creation = calloc(1, sizeof(*creation))) == NULL)
			return (fail_memory(&call->fault));
		creation->spec.peer = &call->conn->peer;
		creation->spec.user = call->conn->user;
		creation->spec.conn = call->conn;
		creation->spec.granted = granted;
		creation->spec.events.sampling =
		    json_object_get(call->params, "sample") != NULL;
		call->state = creation;
		call->release = free_creation;
	}
	if (proto_clock_ns(CLOCK_MONOTONIC) < creation->resume_at)
		return (CALL_AGAIN);
	began = machine_now();
	if ((more = continue_creation(call, creation)) == -1)
		name_conflicts(call);
	if (creation->spec.events.count > MANY_EVENTS &&
	    machine_now() - began > PAUSE_NS / 2)
		creation->resume_at =
		    proto_clock_ns(CLOCK_MONOTONIC) + PAUSE_NS;
	return (more == 1 ? CALL_AGAIN : more);
}

/* The progress of a call that needs a session's counts. */
struct counting {
	struct prefetch prefetch;
	bool repeated; /* its handler has asked to be called again */
};

int
method_with_counts(struct call *call, int (*handler)(struct call *))
{
	struct counting first = { 0 };
	struct counting *counting = call->state != NULL ? call->state : &first;
	struct session *session = call->cs->session;
	struct fault ignored;

	if (attach_step(call->cs, &ignored) != 1 &&
	    session_prefetch(session, &counting->prefetch)) {
		int result = handler(call);

		session_end_prefetch(session);
		if (result != CALL_AGAIN)
			return (result);
		*counting = (struct counting){ .repeated = true };
	}
	if (call->state == NULL) {
		if ((call->state = malloc(sizeof(first))) == NULL)
			return (fail_memory(&call->fault));
		memcpy(call->state, &first, sizeof(first));
		call->release = free;
	}
	return (CALL_AGAIN);
}

static void
write_narrowed(struct buf *out, const struct session *session)
{
	bool any = false;

	for (unsigned r = 0; r < session->nrows; r++)
		any |= session->rows[r].narrowed;
	if (!any)
		return;
	jw_array(out, "narrowed");
	for (unsigned r = 0; r < session->nrows; r++)
		if (session->rows[r].narrowed)
			jw_string(out, NULL, session->rows[r].name);
	jw_array_end(out);
}

static void
begin_saving(struct call *call)
{
	if (call->cs->name == NULL)
		return;
	read_time_refresh();
	update_begin_saving(call->cs,
	    description_write(call->cs, call->params, &call->conn->peer, NULL));
	checkpoint_schedule();
}

/* The session exists already, so another connection may close it meanwhile. */
static int
open_members(struct call *call, uint64_t id)
{
	struct client_session *cs = registry_after(id - 1);

	if (cs == NULL || cs->id != id)
		return (fail(&call->fault, FAULT_NO_SESSION,
		    "the session was closed while it was being opened"));
	if (cgroup_set_step(cs->set))
		return (CALL_AGAIN);
	if (cgroup_set_check(cs->set, &call->fault) == -1) {
		session_destroy(cs);
		return (-1);
	}
	jw_number(&call->result, "session", id);
	write_narrowed(&call->result, cs->session);
	if (call->result.failed)
		session_destroy(cs);
	return (0);
}

int
method_session_open(struct call *call)
{
	struct creation *creation = call->state;
	struct buf *out = &call->result;
	int result;

	if (creation != NULL && creation->set_id != 0)
		return (open_members(call, creation->set_id));
	if ((result = method_create_session(call, false)) != 0)
		return (result);
	if (call->cs->set != NULL) {
		creation = call->state;
		creation->set_id = call->cs->id;
		begin_saving(call);
		return (open_members(call, creation->set_id));
	}
	jw_number(out, "session", call->cs->id);
	if (call->cs->stream != NULL)
		method_write_sampling(out, call->cs);
	write_narrowed(out, call->cs->session);
	result = method_pass_copies(call);
	if (out->failed || result == -1) {
		session_destroy(call->cs);
		return (result);
	}
	begin_saving(call);
	session_end_prefetch(call->cs->session);
	return (0);
}

/* Starts or stops the members of a cgroup set, in as many turns as it takes. */
static int
with_members(struct call *call, int (*handler)(struct call *))
{
	struct cgroup_set *set = call->cs->set;

	if (set == NULL)
		return (method_with_counts(call, handler));
	if (call->state == NULL) {
		if ((call->state = malloc(1)) == NULL)
			return (fail_memory(&call->fault));
		call->release = free;
		if (handler(call) == -1)
			return (-1);
		cgroup_set_follow(set);
	}
	return (cgroup_set_step(set) ? CALL_AGAIN : 0);
}

static int
start(struct call *call)
{
	struct client_session *cs = call->cs;
	const struct tasks *tasks = cs->session->target.tasks;
	const char *doubt;

	if (cs->session->target.detached)
		return (fail(&call->fault, FAULT_NO_TARGET,
		    "that session has lost its target, and only keeps its "
		    "totals; delete it, and open a new one"));
	if (session_start(session_update(cs), read_time_now(), &call->fault) ==
	    -1) {
		name_conflicts(call);
		return (-1);
	}
	/* The known tasks have ended, but one that was missed may not have. */
	if (cs->session->released && tasks != NULL &&
	    (doubt = tracker_status(tasks->tracker)->doubt) != NULL)
		session_mark_gap(cs->session, doubt);
	if (cs->stream != NULL)
		sampler_run(&cs->stream->sampler, true);
	cs->read_at = read_time_now();
	cs->idle = false;
	persist_checkpoint(cs);
	if (cs->name != NULL)
		checkpoint_schedule();
	return (0);
}

int
method_session_start(struct call *call)
{
	return (with_members(call, start));
}

static int
stop(struct call *call)
{
	session_stop(session_update(call->cs), read_time_now());
	persist_checkpoint(call->cs);
	if (call->cs->stream != NULL) {
		sampler_run(&call->cs->stream->sampler, false);
		stream_flush(call->cs->stream);
	}
	return (0);
}

int
method_session_stop(struct call *call)
{
	return (with_members(call, stop));
}

/*
 * If tasks may have been missed, only a new attach can make the counts exact.
 */
static bool
begin_search(struct client_session *cs)
{
	struct session *session = session_update(cs);
	const struct tasks *tasks = session->target.tasks;
	struct fault ignored;
	const char *doubt;

	if (tasks == NULL || tasks->granted || session->released ||
	    (doubt = tracker_status(tasks->tracker)->doubt) == NULL ||
	    attach_reserve(cs, &ignored) == -1)
		return (false);
	for (unsigned i = 0; i < session->nrefs; i++)
		reopen_suspend(session->refs[i].group, doubt);
	return (reopen_session(cs, true, &ignored) == 0);
}

static void
reset_totals(struct client_session *cs)
{
	session_reset(session_update(cs), read_time_now());
	cs->gap_ns = 0;
	cs->had_target = false;
}

/* The rests come last, so that they get nothing from before the reset. */
static void
reset_members(struct client_session *cs)
{
	struct client_session *member = NULL;

	for (int rests = 0; rests <= 1; rests++)
		while (
		    (member = cgroup_member_next_session(cs, member)) != NULL)
			if ((member->member->kind == MEMBER_REST) == rests)
				reset_totals(member);
	cgroup_set_after_reset(cs->set);
	while ((member = cgroup_member_next_session(cs, member)) != NULL)
		persist_checkpoint(member);
}

static int
reset(struct call *call)
{
	const struct counting *counting = call->state;

	if ((counting == NULL || !counting->repeated) && begin_search(call->cs))
		return (CALL_AGAIN);
	reset_totals(call->cs);
	persist_checkpoint(call->cs);
	if (call->cs->set != NULL)
		reset_members(call->cs);
	return (0);
}

int
method_session_reset(struct call *call)
{
	return (method_with_counts(call, reset));
}

int
method_session_close(struct call *call)
{
	session_destroy(call->cs);
	return (0);
}
