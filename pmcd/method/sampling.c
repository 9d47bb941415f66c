/* SPDX-License-Identifier: BSD-2-Clause */

/* The methods of sampling sessions: session.flush and session.period. */

#include "method/session.h"
#include "session/attach.h"
#include "session/migrate.h"
#include "session/sample_stream.h"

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
		jw_object_end(out);
	}
	jw_array_end(out);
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

/* An event that its source refuses keeps its old rate. */
static int
set_rate(struct client_session *cs, unsigned r, struct sample_rate rate,
    struct fault *fault)
{
	struct sample_event *sample_event = &cs->stream->sample_events[r];
	struct event_group *group = cs->session->rows[r].ref->group;
	struct sample_rate old = sample_event->rate;
	struct fault ignored;

	stream_set_rate(sample_event, rate);
	if (memcmp(&old, &sample_event->rate, sizeof(old)) == 0 ||
	    event_group_set_rate(group, fault) == 0)
		return (0);
	sample_event->rate = old;
	event_group_set_rate(group, &ignored);
	return (-1);
}

int
method_session_period(struct call *call)
{
	struct client_session *cs = call->cs;
	unsigned count = registry_update(cs)->nrows;
	bool one = json_object_get(call->params, "event") != NULL;
	json_int_t event = 0;
	struct sample_rate rate;
	int result = 0;

	if (require_sampling(call) == -1 ||
	    spec_rate(call->params, &rate, &call->fault) == -1 ||
	    param_number(call->params, "event", 0, count - 1, &event,
		&call->fault) == -1)
		return (-1);
	if (rate.period == 0 && rate.frequency == 0)
		return (fail(&call->fault, FAULT_PARAMS,
		    "session.period needs a \"period\" or a \"frequency\""));
	if (migrate_list_tasks(cs, &call->fault) == -1 ||
	    attach_recharge(cs, &call->fault) == -1)
		return (-1);
	for (unsigned r = 0; result == 0 && r < count; r++)
		if (!one || r == event)
			result = set_rate(cs, r, rate, &call->fault);
	migrate_recheck_tasks(cs);
	return (result == -1 ? -1 : method_session_flush(call));
}
