/* SPDX-License-Identifier: BSD-2-Clause */

/* Sampling sessions: their parameters, session.period and session.flush. */

#include <stdlib.h>

#include "events/period.h"
#include "proto/value.h"
#include "server/access.h"
#include "server/attach.h"
#include "server/move.h"
#include "server/registry.h"
#include "server/sampling.h"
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
parse_pace(const json_t *object, struct pace *pace, struct fault *fault)
{
	if (parse_positive(object, "period", &pace->period, fault) == -1 ||
	    parse_positive(object, "frequency", &pace->frequency, fault) == -1)
		return (-1);
	if (pace->period == 0 || pace->frequency == 0)
		return (0);
	return (fail(fault, FAULT_PARAMS,
	    "give a \"period\" or a \"frequency\", not both"));
}

static int
parse_sample(
    json_t *sample, struct pace *pace, bool *callers, struct fault *fault)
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
	return (parse_pace(sample, pace, fault));
}

static void
set_pace(struct probe *probe, struct pace pace)
{
	if (pace.frequency == 0)
		pace.period = periods_clamp(&probe->periods,
		    pace.period != 0 ? pace.period : probe->periods.usual);
	else if (pace.frequency > backend_frequency_max())
		pace.frequency = backend_frequency_max();
	probe->pace = pace;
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
describe_probe(struct probe *probe, struct event_spec *spec, struct pace pace,
    struct fault *fault)
{
	const char *why = spec->unsupported;

	if (why != NULL || (why = period_obstacle(spec)) != NULL)
		return (refuse(spec->name, why, fault));
	/* The clocks count every mode, but sample only those asked for. */
	if (!probe->sampler->kernel && period_is_time(spec))
		spec->encoding.flags &= ~(ENC_KERNEL | ENC_HYPERVISOR);
	spec->encoding.probe = (uint64_t)probe->index;
	spec->encoding.flags |= ENC_SAMPLED;
	probe->encoding = spec->encoding;
	probe->periods = period_limits(spec);
	set_pace(probe,
	    spec->pace.period != 0 || spec->pace.frequency != 0 ? spec->pace :
								  pace);
	return (0);
}

static struct stream *
prepare(struct call *call, struct event_list *events)
{
	struct fault *fault = &call->fault;
	struct stream *stream;
	bool callers = false;
	struct pace pace;

	if (call_string(call, "name") != NULL) {
		fault_set(fault, FAULT_PARAMS,
		    "a sampling session ends with the connection that gets its "
		    "samples; leave \"name\" out");
		return (NULL);
	}
	if (parse_sample(json_object_get(call->params, "sample"), &pace,
		&callers, fault) == -1 ||
	    (stream = stream_new(call->conn, (unsigned)events->count, fault)) ==
		NULL)
		return (NULL);
	stream->sampler.callers = callers;
	for (size_t i = 0; i < events->count; i++) {
		stream->probes[i] = (struct probe){ .sampler = &stream->sampler,
			.index = (int)i };
		if (describe_probe(&stream->probes[i], &events->specs[i], pace,
			fault) == -1) {
			stream_free(stream);
			return (NULL);
		}
	}
	return (stream);
}

static int
check_rows(const struct entry *entry, struct fault *fault)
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
    struct event_list *events, struct entry *entry)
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
sampling_write(struct buf *out, const struct entry *entry)
{
	buf_text(out, "\"sampling\":[");
	for (unsigned r = 0; r < entry->session->nrows; r++) {
		const struct probe *probe = &entry->stream->probes[r];

		buf_text(out, r > 0 ? ",{\"event\":" : "{\"event\":");
		buf_string(out, entry->session->rows[r].name);
		if (probe->pace.period != 0) {
			buf_text(out, ",\"frequency\":null,\"period\":");
			buf_count(out, probe->pace.period);
		} else {
			buf_text(out, ",\"period\":null,\"frequency\":");
			buf_number(out, probe->pace.frequency);
		}
		buf_text(out, ",\"delivered\":");
		buf_count(out, probe->delivered);
		buf_text(out, ",\"lost\":");
		buf_count(out, probe->lost);
		buf_text(out, ",\"throttled\":");
		buf_count(out, probe->throttled);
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
retune(struct entry *entry, unsigned r, struct pace pace, struct fault *fault)
{
	struct probe *probe = &entry->stream->probes[r];
	struct counter *counter = entry->session->rows[r].share->counter;
	struct pace old = probe->pace;
	struct fault ignored;

	set_pace(probe, pace);
	if (memcmp(&old, &probe->pace, sizeof(old)) == 0 ||
	    counter_retune(counter, fault) == 0)
		return (0);
	probe->pace = old;
	counter_retune(counter, &ignored);
	return (-1);
}

int
method_session_period(struct call *call)
{
	struct entry *entry = call->entry;
	unsigned count = entry_session(entry)->nrows;
	bool one = json_object_get(call->params, "event") != NULL;
	json_int_t event = 0;
	struct pace pace;
	int result = 0;

	if (require_sampling(call) == -1 ||
	    parse_pace(call->params, &pace, &call->fault) == -1 ||
	    call_number(call, "event", 0, count - 1, &event) == -1)
		return (-1);
	if (pace.period == 0 && pace.frequency == 0)
		return (fail(&call->fault, FAULT_PARAMS,
		    "session.period needs a \"period\" or a \"frequency\""));
	if (move_update_tasks(entry, &call->fault) == -1 ||
	    attach_recharge(entry, &call->fault) == -1)
		return (-1);
	for (unsigned r = 0; result == 0 && r < count; r++)
		if (!one || r == event)
			result = retune(entry, r, pace, &call->fault);
	move_recheck_tasks(entry);
	return (result == -1 ? -1 : method_session_flush(call));
}
