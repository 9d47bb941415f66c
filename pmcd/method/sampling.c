/* SPDX-License-Identifier: BSD-2-Clause */

/* The methods of sampling sessions: session.flush, .release and .period. */

#include <stdlib.h>

#include "method/session.h"
#include "proto/value.h"
#include "session/attach.h"
#include "session/reopen.h"
#include "session/sample_stream.h"
#include "session/update.h"

void
method_write_sampling(struct buf *out, const struct client_session *cs)
{
	jw_array(out, "sampling");
	for (unsigned r = 0; r < cs->session->nrows; r++) {
		const struct sample_event *event =
		    &cs->stream->sample_events[r];

		jw_object(out, NULL);
		jw_string(out, "event", cs->session->rows[r].name);
		if (event->rate.period != 0) {
			jw_null(out, "frequency");
			jw_count(out, "period", event->rate.period);
		} else {
			jw_null(out, "period");
			jw_number(out, "frequency", event->rate.frequency);
		}
		jw_count(out, "delivered", event->delivered);
		jw_count(out, "lost", event->lost);
		jw_count(out, "throttled", event->throttled);
		if (event->off_cpu)
			jw_bool(out, "off_cpu", true);
		jw_object_end(out);
	}
	jw_array_end(out);
}

int
method_pass_copies(struct call *call)
{
	struct sample_stream *stream = call->cs->stream;

	if (stream == NULL || stream->sampler.copy_bytes == 0)
		return (0);
	jw_number(&call->result, "stack_copy", stream->sampler.copy_bytes);
	if (call->result.failed)
		return (0);
	return (copy_ring_pass(
	    &stream->copies, &call->conn->outgoing_fds, &call->fault));
}

static int
require_sampling(struct call *call)
{
	if (call->cs->stream != NULL)
		return (0);
	return (fail(&call->fault, FAULT_PARAMS,
	    "that session only counts; open one with the parameter \"sample\""));
}

int
method_session_flush(struct call *call)
{
	if (require_sampling(call) == -1)
		return (-1);
	stream_flush(call->cs->stream);
	method_write_sampling(&call->result, call->cs);
	return (0);
}

int
method_session_release(struct call *call)
{
	struct sample_stream *stream = call->cs->stream;
	const json_t *value = json_object_get(call->params, "position");
	uint64_t position = (uint64_t)json_integer_value(value);

	if (stream == NULL || stream->sampler.copy_bytes == 0)
		return (fail(&call->fault, FAULT_PARAMS,
		    "that session has no stack copies; open one with "
		    "\"stack_copy\" in \"sample\""));
	if (json_is_string(value) ?
		proto_u64_parse(json_string_value(value), &position) == -1 :
		json_integer_value(value) < 0)
		return (fail(&call->fault, FAULT_PARAMS,
		    "\"position\" must be a whole number, as a sample gives it"));
	return (copy_ring_release(&stream->copies, position, &call->fault));
}

/* The progress of a session.period. */
struct rate_change {
	struct prefetch prefetch;
	struct sample_rate rate;
	int row; /* or -1 for all */
	bool applied;
	bool refused; /* so the old rates are being put back */
	struct fault fault;
	struct sample_rate old[];
};

/* A source that cannot change a rate in place has the group opened again. */
static int
apply_rate(struct event_group *group, struct fault *fault)
{
	if (group->source->set_rate == NULL) {
		reopen_suspend(
		    group, "it was not counted while its period changed");
		return (0);
	}
	for (int cpu = 0; cpu < group->ninstances; cpu++)
		if (group->instances[cpu] != NULL)
			group->source->set_rate(group->instances[cpu]);
	return (group->source->commit(fault));
}

/* Applies those of the rates that differ from the old ones. */
static int
apply_rates(struct client_session *cs, const struct sample_rate *old,
    struct fault *fault)
{
	const struct session *session = cs->session;
	int result = 0;

	for (unsigned r = 0; r < session->nrows; r++)
		if (session->rows[r].ref != NULL &&
		    memcmp(&old[r], &cs->stream->sample_events[r].rate,
			sizeof(old[r])) != 0 &&
		    apply_rate(session->rows[r].ref->group, fault) == -1)
			result = -1;
	return (reopen_session(cs, false, fault) == -1 ? -1 : result);
}

static int
parse_change(struct call *call)
{
	struct client_session *cs = call->cs;
	unsigned count = session_update(cs)->nrows;
	struct rate_change *change;
	struct sample_rate rate;
	json_int_t event = 0;

	if (require_sampling(call) == -1 ||
	    spec_rate(call->params, &rate, &call->fault) == -1 ||
	    param_number(call->params, "event", 0, count - 1, &event,
		&call->fault) == -1)
		return (-1);
	if (rate.period == 0 && rate.frequency == 0)
		return (fail(&call->fault, FAULT_PARAMS,
		    "session.period needs a \"period\" or a \"frequency\""));
	if (cs->stream->sample_events[event].off_cpu)
		return (fail(&call->fault, FAULT_PARAMS,
		    "the event of \"off_cpu\" must sample every switch"));
	if ((change = calloc(1, sizeof(*change) + count * sizeof(rate))) ==
	    NULL)
		return (fail_memory(&call->fault));
	call->state = change;
	call->release = free;
	change->rate = rate;
	change->row =
	    json_object_get(call->params, "event") != NULL ? (int)event : -1;
	return (0);
}

static int
make_change(
    struct client_session *cs, struct rate_change *change, struct fault *fault)
{
	change->applied = true;
	for (unsigned r = 0; r < cs->session->nrows; r++) {
		change->old[r] = cs->stream->sample_events[r].rate;
		if ((change->row == -1 || change->row == (int)r) &&
		    !cs->stream->sample_events[r].off_cpu)
			stream_set_rate(
			    &cs->stream->sample_events[r], change->rate);
	}
	return (apply_rates(cs, change->old, fault));
}

static void
undo_change(struct call *call, struct rate_change *change)
{
	struct client_session *cs = call->cs;
	struct fault ignored;

	change->refused = true;
	change->fault = call->fault;
	for (unsigned r = 0; r < cs->session->nrows; r++) {
		struct sample_rate refused = cs->stream->sample_events[r].rate;

		cs->stream->sample_events[r].rate = change->old[r];
		change->old[r] = refused;
	}
	apply_rates(cs, change->old, &ignored);
}

int
method_session_period(struct call *call)
{
	struct rate_change *change;
	int more = 0;

	if (call->state == NULL &&
	    (parse_change(call) == -1 ||
		attach_reserve(call->cs, &call->fault) == -1))
		return (-1);
	change = call->state;
	if (!change->applied) {
		if (!session_prefetch(call->cs->session, &change->prefetch))
			return (CALL_AGAIN);
		more = make_change(call->cs, change, &call->fault);
		session_end_prefetch(call->cs->session);
	}
	if (more == 0 && (more = attach_step(call->cs, &call->fault)) == 1)
		return (CALL_AGAIN);
	if (change->refused) {
		call->fault = change->fault;
		return (-1);
	}
	/* Another call may have taken the step that failed. */
	if (more == 0 && reopen_is_needed(call->cs->session))
		more = fail(&call->fault, FAULT_RESOURCES,
		    "the events could not be opened at that rate; try again");
	if (more == 0)
		return (method_session_flush(call));
	undo_change(call, change);
	return (CALL_AGAIN);
}
