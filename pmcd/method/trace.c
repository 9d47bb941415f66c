/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The method session.trace, which adds kernel functions to a sampling session.
 */

#include <string.h>

#include "access/access.h"
#include "method/table.h"
#include "session/sample_stream.h"
#include "session/update.h"
#include "source/native.h"
#include "source/tracer.h"

#define NAME_LENGTH_MAX 127
#define DIGITS "0123456789"
#define NAME_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_." DIGITS

/* Takes only a name, since an address or offset could put a kprobe anywhere. */
static int
add_function(
    struct tracer_request *request, const json_t *value, struct fault *fault)
{
	const char *name = json_string_value(value);
	size_t len = json_string_length(value);

	if (len == 0 || len > NAME_LENGTH_MAX ||
	    strspn(name, NAME_CHARACTERS) != len ||
	    strspn(name, DIGITS ".") > 0)
		return (fail(fault, FAULT_PARAMS,
		    "\"%.80s\" is not a function's name; write one as in "
		    "/proc/kallsyms, with no offset or pattern",
		    name));
	for (unsigned i = 0; i < request->nfunctions; i++)
		if (strcmp(request->functions[i], name) == 0)
			return (fail(fault, FAULT_PARAMS,
			    "%s is named twice; name it once", name));
	if (request->nfunctions == TRACER_FUNCTIONS_MAX)
		return (fail(fault, FAULT_PARAMS,
		    "a session traces at most %d functions",
		    TRACER_FUNCTIONS_MAX));
	request->functions[request->nfunctions++] = name;
	return (0);
}

static int
parse_events(struct call *call, struct event_list *events)
{
	struct fault *fault = &call->fault;

	if (json_object_get(call->params, "events") != NULL &&
	    spec_events(call->params, &call->conn->peer, events, fault) == -1)
		return (-1);
	if (events->count > PROTO_CALL_COUNTS)
		return (fail(fault, FAULT_PARAMS,
		    "a trace takes at most %d events", PROTO_CALL_COUNTS));
	for (size_t i = 0; i < events->count; i++) {
		struct event_spec *spec = &events->specs[i];

		if (access_check_event(&call->conn->peer, spec, fault) == -1)
			return (-1);
		if (spec->unsupported != NULL || spec->cpus != NULL ||
		    spec->encoding.class == EVENT_DURATION)
			return (fail(fault, FAULT_UNSUPPORTED,
			    "\"%.80s\" cannot be counted in a call: %s",
			    spec->name,
			    spec->unsupported != NULL ?
				spec->unsupported :
				"it is not an event of each CPU"));
	}
	return (0);
}

static int
check_session(struct call *call)
{
	const struct session *session = session_update(call->cs);

	if (call->cs->stream != NULL && session->target.tasks == NULL &&
	    session->target.cgroup == NULL && session->nrows == 1 &&
	    strcmp(session->rows[0].name, "dummy") == 0)
		return (0);
	return (fail(&call->fault, FAULT_PARAMS,
	    "session.trace needs a session that samples the event \"dummy\" "
	    "on CPUs"));
}

static int
trace(struct call *call, struct event_list *events)
{
	struct tracer_request request = { .events = events };
	struct session *session = session_update(call->cs);
	json_t *name;
	size_t i;

	if (access_require(&call->conn->peer, RIGHT_TRACEPOINTS,
		"tracing kernel functions", &call->fault) == -1 ||
	    check_session(call) == -1)
		return (-1);
	if (native.trace == NULL)
		return (fail(&call->fault, FAULT_UNSUPPORTED,
		    "tracing kernel functions needs Linux's kprobe PMU"));
	json_array_foreach(json_object_get(call->params, "functions"), i, name)
		if (add_function(&request, name, &call->fault) == -1)
			return (-1);
	if (parse_events(call, events) == -1 ||
	    native.trace(&session->target, &request, &call->fault) == -1)
		return (-1);
	sampler_run(session->target.sampler, session->running);
	jw_array(&call->result, "events");
	for (i = 0; i < events->count; i++)
		jw_string(&call->result, NULL, events->specs[i].name);
	jw_array_end(&call->result);
	return (0);
}

int
method_session_trace(struct call *call)
{
	struct event_list events = { 0 };
	int result = trace(call, &events);

	event_list_free(&events);
	return (result);
}
