/* SPDX-License-Identifier: BSD-2-Clause */

/* The methods that open, start, stop, reset and close a session. */

#include <inttypes.h>

#include "method/session.h"
#include "rpc/read_time.h"
#include "session/checkpoint.h"
#include "session/description.h"
#include "session/persist.h"
#include "session/sample_stream.h"

#define CONFLICTS_MAX 3 /* names that a fault has room for */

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

int
method_create_session(struct call *call, bool granted)
{
	struct session_spec spec = { .peer = &call->conn->peer,
		.user = call->conn->user,
		.conn = call->conn,
		.granted = granted };

	if (spec_parse(&spec, call->params, &call->fault) == 0)
		call->cs = session_create(&spec, &call->fault);
	spec_free(&spec);
	if (call->cs != NULL)
		return (0);
	name_conflicts(call);
	return (-1);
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

int
method_session_open(struct call *call)
{
	struct buf *out = &call->result;

	if (method_create_session(call, false) == -1)
		return (-1);
	jw_number(out, "session", call->cs->id);
	if (call->cs->stream != NULL)
		method_write_sampling(out, call->cs);
	write_narrowed(out, call->cs->session);
	if (out->failed) {
		session_destroy(call->cs);
	} else if (call->cs->name != NULL) {
		read_time_refresh();
		persist_begin(call->cs,
		    description_write(
			call->cs, call->params, &call->conn->peer, NULL));
		checkpoint_schedule();
	}
	return (0);
}

int
method_session_start(struct call *call)
{
	struct client_session *cs = call->cs;

	if (cs->session->target.detached)
		return (fail(&call->fault, FAULT_NO_TARGET,
		    "that session could not have its target again when pmcd "
		    "restarted, and only keeps its totals; delete it, and open a "
		    "new one"));
	if (session_start(registry_update(cs), read_time_now(), &call->fault) ==
	    -1) {
		name_conflicts(call);
		return (-1);
	}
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
method_session_stop(struct call *call)
{
	session_stop(registry_update(call->cs), read_time_now());
	persist_checkpoint(call->cs);
	if (call->cs->stream != NULL) {
		sampler_run(&call->cs->stream->sampler, false);
		stream_flush(call->cs->stream);
	}
	return (0);
}

int
method_session_reset(struct call *call)
{
	session_reset(registry_update(call->cs), read_time_now());
	call->cs->gap_ns = 0;
	persist_checkpoint(call->cs);
	return (0);
}

int
method_session_close(struct call *call)
{
	session_destroy(call->cs);
	return (0);
}
