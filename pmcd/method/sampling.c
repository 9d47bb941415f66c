/* SPDX-License-Identifier: BSD-2-Clause */

/* Sampling sessions: their parameters, session.period and session.flush. */

#include <stdlib.h>

#include "events/period.h"
#include "proto/value.h"
#include "access/access.h"
#include "session/attach.h"
#include "session/migrate.h"
#include "session/registry.h"
#include "method/sampling.h"
#include "source/backend.h"

static int
parse_positive(const json_t *object, const char *key, uint64_t *number,
    struct fault *fault)
{
	const json_t *value = json_object_get(object, key);

	*number = 0;
	if (json_integer_value(value) > 0)
		*number = (uint64_t)json_integer_value(value);
	else if (json_is_string(value))
		proto_u64_parse(json_string_value(value), number);
	if (value == NULL || *number > 0)
		return (0);
	return (fail(
	    fault, FAULT_PARAMS, "\"%s\" must be a whole number above 0", key));
}

static int
parse_pace(const json_t *object, struct sample_rate *rate, struct fault *fault)
{
	if (parse_positive(object, "period", &rate->period, fault) == -1 ||
	    parse_positive(object, "frequency", &rate->frequency, fault) == -1)
		return (-1);
	if (rate->period == 0 || rate->frequency == 0)
		return (0);
	return (fail(fault, FAULT_PARAMS,
	    "give a \"period\" or a \"frequency\", not both"));
}

static int
parse_sample(json_t *sample, struct sample_rate *rate, bool *callers,
    struct fault *fault)
{
	const char *key;
	json_t *value;

	json_object_foreach(sample, key, value) {
		if (strcmp(key, "period") == 0 || strcmp(key, "frequency") == 0)
			continue;
		if (strcmp(key, "callers") != 0)
			return (fail(fault, FAULT_PARAMS,
			    "\"sample\" has no member \"%.80s\"; it takes "
			    "period, frequency, callers",
			    key));
		if (!json_is_boolean(value))
			return (fail(fault, FAULT_PARAMS,
			    "\"callers\" must be true or false"));
		*callers = json_is_true(value);
	}
	return (parse_pace(sample, rate, fault));
}

static void
set_pace(struct sample_event *sample_event, struct sample_rate rate)
{
	if (rate.frequency == 0)
		rate.period = periods_clamp(&sample_event->periods,
		    rate.period != 0 ? rate.period :
				       sample_event->periods.usual);
	else if (rate.frequency > backend_frequency_max())
		rate.frequency = backend_frequency_max();
	sample_event->rate = rate;
}

int
sampling_events(struct call *call, struct event_list *events)
{
	struct encoding cycles;
	bool usable;

	events->sampling = true;
	if (json_object_get(call->params, "metrics") != NULL)
		return (fail(&call->fault, FAULT_PARAMS,
		    "metrics cannot be sampled; name events instead"));
	if (json_object_get(call->params, "events") != NULL)
		return (call_events(call, events));
	if (event_parse(events, "cycles:u", false, &call->fault) == -1)
		return (-1);
	cycles = events->specs[0].encoding;
	usable = events->specs[0].unsupported == NULL &&
	    backend_obstacle(&cycles) == NULL;
	event_list_free(events);
	return (event_parse(
	    events, usable ? "cycles" : "cpu-clock", false, &call->fault));
}

static int
refuse(const char *event, const char *why, struct fault *fault)
{
	return (fail(fault, FAULT_UNSUPPORTED,
	    "\"%.80s\" cannot be sampled: %s", event, why));
}

static int
describe_probe(struct sample_event *sample_event, struct event_spec *spec,
    struct sample_rate rate, struct fault *fault)
{
	const char *why = spec->unsupported;

	if (why != NULL || (why = period_obstacle(spec)) != NULL)
		return (refuse(spec->name, why, fault));
	/* The clocks count every mode, but sample only those asked for. */
	if (!sample_event->sampler->kernel && period_is_time(spec))
		spec->encoding.flags &= ~(ENC_KERNEL | ENC_HYPERVISOR);
	spec->encoding.sample_event = (uint64_t)sample_event->index;
	spec->encoding.flags |= ENC_SAMPLED;
	sample_event->encoding = spec->encoding;
	sample_event->periods = period_limits(spec);
	set_pace(sample_event,
	    spec->rate.period != 0 || spec->rate.frequency != 0 ? spec->rate :
								  rate);
	return (0);
}

static struct stream *
prepare(struct call *call, struct event_list *events)
{
	struct fault *fault = &call->fault;
	struct stream *stream;
	bool callers = false;
	struct sample_rate rate;

	if (call_string(call, "name") != NULL) {
		fault_set(fault, FAULT_PARAMS,
		    "a sampling session ends with the connection that gets its "
		    "samples; leave \"name\" out");
		return (NULL);
	}
	if (parse_sample(json_object_get(call->params, "sample"), &rate,
		&callers, fault) == -1 ||
	    (stream = stream_new(call->conn, (unsigned)events->count, fault)) ==
		NULL)
		return (NULL);
	stream->sampler.callers = callers;
	for (size_t i = 0; i < events->count; i++) {
		stream->sample_events[i] =
		    (struct sample_event){ .sampler = &stream->sampler,
			    .index = (int)i };
		if (describe_probe(&stream->sample_events[i], &events->specs[i],
			rate, fault) == -1) {
			stream_free(stream);
			return (NULL);
		}
	}
	return (stream);
}

static int
check_rows(const struct client_session *entry, struct fault *fault)
{
	const struct row *rows = entry->session->rows;

	for (unsigned r = 0; r < entry->session->nrows; r++)
		if (rows[r].unsupported != NULL)
			return (
			    refuse(rows[r].name, rows[r].unsupported, fault));
	return (0);
}

int
sampling_open(struct call *call, struct session_request *request,
    struct event_list *events, struct client_session *entry)
{
	if ((entry->stream = prepare(call, events)) == NULL)
		return (-1);
	request->target.sampler = &entry->stream->sampler;
	if (attach_open(call, request, entry) == 0) {
		if (check_rows(entry, &call->fault) == 0)
			return (0);
		attach_close(entry);
		free(entry->target);
	}
	stream_free(entry->stream);
	return (-1);
}

void
sampling_write(struct buf *out, const struct client_session *entry)
{
	buf_text(out, "\"sampling\":[");
	for (unsigned r = 0; r < entry->session->nrows; r++) {
		const struct sample_event *sample_event =
		    &entry->stream->sample_events[r];

		buf_text(out, r > 0 ? ",{\"event\":" : "{\"event\":");
		buf_string(out, entry->session->rows[r].name);
		if (sample_event->rate.period != 0) {
			buf_text(out, ",\"frequency\":null,\"period\":");
			buf_count(out, sample_event->rate.period);
		} else {
			buf_text(out, ",\"period\":null,\"frequency\":");
			buf_number(out, sample_event->rate.frequency);
		}
		buf_text(out, ",\"delivered\":");
		buf_count(out, sample_event->delivered);
		buf_text(out, ",\"lost\":");
		buf_count(out, sample_event->lost);
		buf_text(out, ",\"throttled\":");
		buf_count(out, sample_event->throttled);
		buf_text(out, "}");
	}
	buf_text(out, "]");
}

static int
require_sampling(struct call *call)
{
	if (call->entry->stream != NULL)
		return (0);
	return (fail(&call->fault, FAULT_PARAMS,
	    "that session only counts; open one with the parameter \"sample\""));
}

int
method_session_flush(struct call *call)
{
	if (require_sampling(call) == -1)
		return (-1);
	stream_flush(call->entry->stream);
	buf_text(&call->result, "{");
	sampling_write(&call->result, call->entry);
	buf_text(&call->result, "}");
	return (0);
}

/* An event that its source refuses keeps its old pace. */
static int
set_rate(struct client_session *entry, unsigned r, struct sample_rate rate,
    struct fault *fault)
{
	struct sample_event *sample_event = &entry->stream->sample_events[r];
	struct event_group *counter = entry->session->rows[r].ref->group;
	struct sample_rate old = sample_event->rate;
	struct fault ignored;

	set_pace(sample_event, rate);
	if (memcmp(&old, &sample_event->rate, sizeof(old)) == 0 ||
	    event_group_set_rate(counter, fault) == 0)
		return (0);
	sample_event->rate = old;
	event_group_set_rate(counter, &ignored);
	return (-1);
}

int
method_session_period(struct call *call)
{
	struct client_session *entry = call->entry;
	unsigned count = entry_session(entry)->nrows;
	bool one = json_object_get(call->params, "event") != NULL;
	json_int_t event = 0;
	struct sample_rate rate;
	int result = 0;

	if (require_sampling(call) == -1 ||
	    parse_pace(call->params, &rate, &call->fault) == -1 ||
	    call_number(call, "event", 0, count - 1, &event) == -1)
		return (-1);
	if (rate.period == 0 && rate.frequency == 0)
		return (fail(&call->fault, FAULT_PARAMS,
		    "session.period needs a \"period\" or a \"frequency\""));
	if (move_update_tasks(entry, &call->fault) == -1 ||
	    attach_recharge(entry, &call->fault) == -1)
		return (-1);
	for (unsigned r = 0; result == 0 && r < count; r++)
		if (!one || r == event)
			result = set_rate(entry, r, rate, &call->fault);
	move_recheck_tasks(entry);
	return (result == -1 ? -1 : method_session_flush(call));
}
