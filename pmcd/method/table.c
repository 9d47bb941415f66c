/* SPDX-License-Identifier: BSD-2-Clause */

#include "proto/value.h"
#include "access/access.h"
#include "method/table.h"
#include "session/registry.h"

#define PARAMS_MAX 12

enum need {
	NEED_NOTHING,
	NEED_READER, /* of the session named by "session" */
	NEED_OWNER,
	NEED_ROOT
};

enum type {
	TYPE_BOOLEAN,
	TYPE_INTEGER,
	TYPE_COUNT,
	TYPE_STRING,
	TYPE_STRINGS,
	TYPE_OBJECT,
	TYPE_SESSION
};

static const char *const type_names[] = {
	[TYPE_BOOLEAN] = "true or false",
	[TYPE_INTEGER] = "a whole number",
	[TYPE_COUNT] = "a whole number, or one in a string",
	[TYPE_STRING] = "a string",
	[TYPE_STRINGS] = "an array of one or more strings",
	[TYPE_OBJECT] = "an object",
	[TYPE_SESSION] = "a session's id or name",
};

struct param {
	const char *name;
	enum type type;
	bool required;
};

#define REQUIRED(name, type)     \
	{                        \
		name, type, true \
	}
#define OPTIONAL(name, type)      \
	{                         \
		name, type, false \
	}
#define SESSION REQUIRED("session", TYPE_SESSION)
#define EVENTS OPTIONAL("events", TYPE_STRINGS)
#define METRICS OPTIONAL("metrics", TYPE_STRINGS)
#define PER_CPU OPTIONAL("per_cpu", TYPE_BOOLEAN)

static const struct method {
	const char *name;
	int (*handler)(struct call *);
	enum need need;
	bool changes; /* so it may keep descriptors, and must get its reply */
	struct param params[PARAMS_MAX];
} methods[] = {
	{ "session.read", method_session_read, NEED_READER, false,
	    { SESSION, PER_CPU, OPTIONAL("lap", TYPE_BOOLEAN) } },
	{ "session.open", method_session_open, NEED_NOTHING, true,
	    { EVENTS, METRICS, REQUIRED("target", TYPE_OBJECT),
		OPTIONAL("name", TYPE_STRING), OPTIONAL("public", TYPE_BOOLEAN),
		OPTIONAL("start", TYPE_STRING),
		OPTIONAL("inherit", TYPE_BOOLEAN), PER_CPU,
		OPTIONAL("sample", TYPE_OBJECT) } },
	{ "session.start", method_session_start, NEED_OWNER, true,
	    { SESSION } },
	{ "session.stop", method_session_stop, NEED_OWNER, true, { SESSION } },
	{ "session.reset", method_session_reset, NEED_OWNER, true,
	    { SESSION } },
	{ "session.close", method_session_close, NEED_OWNER, true,
	    { SESSION } },
	{ "session.period", method_session_period, NEED_OWNER, true,
	    { SESSION, OPTIONAL("event", TYPE_INTEGER),
		OPTIONAL("period", TYPE_COUNT),
		OPTIONAL("frequency", TYPE_INTEGER) } },
	{ "session.flush", method_session_flush, NEED_OWNER, true,
	    { SESSION } },
	{ "session.trace", method_session_trace, NEED_OWNER, true,
	    { SESSION, REQUIRED("functions", TYPE_STRINGS), EVENTS } },
	{ "session.list", method_session_list, NEED_NOTHING, false,
	    { OPTIONAL("readings", TYPE_BOOLEAN), PER_CPU,
		OPTIONAL("standing", TYPE_BOOLEAN),
		OPTIONAL("daemon", TYPE_BOOLEAN) } },
	{ "session.subscribe", method_session_subscribe, NEED_READER, true,
	    { SESSION, OPTIONAL("interval_ms", TYPE_INTEGER), PER_CPU } },
	{ "session.unsubscribe", method_session_unsubscribe, NEED_READER, true,
	    { SESSION } },
	{ "snapshot.open", method_snapshot_open, NEED_READER, true,
	    { SESSION, OPTIONAL("interval_ms", TYPE_INTEGER) } },
	{ "snapshot.close", method_snapshot_close, NEED_NOTHING, true,
	    { REQUIRED("snapshot", TYPE_INTEGER) } },
	{ "self.open", method_self_open, NEED_NOTHING, true,
	    { REQUIRED("events", TYPE_STRINGS),
		REQUIRED("target", TYPE_OBJECT) } },
	{ "backend.set", method_backend_set, NEED_ROOT, true,
	    { REQUIRED("backend", TYPE_STRING) } },
	{ "info", method_info, NEED_NOTHING, false, { { 0 } } },
	{ "events.list", method_events_list, NEED_NOTHING, false,
	    { OPTIONAL("pattern", TYPE_STRING) } },
	{ "events.plan", method_events_plan, NEED_NOTHING, false,
	    { EVENTS, METRICS, OPTIONAL("pmu", TYPE_STRING) } },
	{ "metrics.list", method_metrics_list, NEED_NOTHING, false,
	    { OPTIONAL("pattern", TYPE_STRING) } },
	{ "counters.list", method_counters_list, NEED_NOTHING, false,
	    { OPTIONAL("hardware", TYPE_BOOLEAN) } },
};

static bool
has_type(const json_t *value, enum type type)
{
	switch (type) {
	case TYPE_BOOLEAN:
		return (json_is_boolean(value));
	case TYPE_INTEGER:
		return (json_is_integer(value));
	case TYPE_STRING:
		return (json_is_string(value));
	case TYPE_OBJECT:
		return (json_is_object(value));
	case TYPE_COUNT:
	case TYPE_SESSION:
		return (json_is_integer(value) || json_is_string(value));
	case TYPE_STRINGS:
		for (size_t i = 0; i < json_array_size(value); i++)
			if (!json_is_string(json_array_get(value, i)))
				return (false);
		return (json_array_size(value) > 0);
	}
	return (false);
}

static void
append_name(char *list, size_t size, const char *name)
{
	strlcat(list, list[0] != '\0' ? ", " : "", size);
	strlcat(list, name, size);
}

static int
check_known(const struct method *method, const char *key, struct fault *fault)
{
	const struct param *param;
	char known[128] = "";

	for (param = method->params; param->name != NULL; param++)
		if (strcmp(param->name, key) == 0)
			return (0);
	for (param = method->params; param->name != NULL; param++)
		append_name(known, sizeof(known), param->name);
	return (fail(fault, FAULT_PARAMS,
	    "%s has no parameter \"%.80s\"; it takes %s", method->name, key,
	    known[0] != '\0' ? known : "none"));
}

static int
check_params(const struct method *method, json_t *params, struct fault *fault)
{
	const char *key;
	json_t *value;

	if (json_array_size(params) > 0)
		return (fail(fault, FAULT_PARAMS,
		    "parameters are named; give \"params\" as an object"));
	json_object_foreach(params, key, value)
		if (check_known(method, key, fault) == -1)
			return (-1);
	for (const struct param *p = method->params; p->name != NULL; p++) {
		value = json_object_get(params, p->name);
		if (value == NULL && p->required)
			return (fail(fault, FAULT_PARAMS,
			    "%s needs the parameter \"%s\": %s", method->name,
			    p->name, type_names[p->type]));
		if (value != NULL && !has_type(value, p->type))
			return (fail(fault, FAULT_PARAMS, "\"%s\" must be %s",
			    p->name, type_names[p->type]));
	}
	return (0);
}

static int
check_need(enum need need, struct call *call)
{
	if (need == NEED_NOTHING)
		return (0);
	if (need == NEED_ROOT)
		return (access_require(&call->conn->peer, RIGHT_ALL_USERS,
		    "changing how pmcd serves everyone", &call->fault));
	call->entry = registry_find(
	    call->conn, json_object_get(call->params, "session"), &call->fault);
	if (call->entry == NULL)
		return (-1);
	if (need == NEED_OWNER && call->entry->user->uid == USER_SYSTEM)
		return (fail(&call->fault, FAULT_DENIED,
		    "that session is declared in pmcd.conf; root changes it there, "
		    "and reloads pmcd"));
	if (need == NEED_READER || entry_obeys(call->entry, call->conn))
		return (0);
	return (fail(&call->fault, FAULT_DENIED,
	    "that session is another user's; anyone may read it, but only its "
	    "owner and root may change it"));
}

int
method_call(struct call *call, const char *name)
{
	char known[FAULT_MESSAGE_MAX] = "";

	for (const struct method *m = methods; m < methods + nitems(methods);
	     m++) {
		if (strcmp(m->name, name) != 0)
			continue;
		if (check_params(m, call->params, &call->fault) == -1 ||
		    check_need(m->need, call) == -1)
			return (-1);
		if (!m->changes)
			return (m->handler(call));
		call->result.limit = 0;
		return (user_confine(call->conn->user, m->handler, call));
	}
	for (size_t i = 0; i < nitems(methods); i++)
		append_name(known, sizeof(known), methods[i].name);
	return (fail(&call->fault, FAULT_METHOD,
	    "unknown method \"%.80s\"; there are %s", name, known));
}

const char *
call_string(const struct call *call, const char *name)
{
	return (json_string_value(json_object_get(call->params, name)));
}

bool
call_flag(const struct call *call, const char *name, bool fallback)
{
	const json_t *value = json_object_get(call->params, name);

	return (value != NULL ? json_is_true(value) : fallback);
}

int
call_number(struct call *call, const char *name, json_int_t low,
    json_int_t high, json_int_t *number)
{
	const json_t *value = json_object_get(call->params, name);

	if (value != NULL)
		*number = json_integer_value(value);
	if (*number >= low && *number <= high)
		return (0);
	return (fail(&call->fault, FAULT_PARAMS,
	    "\"%s\" must be from %" JSON_INTEGER_FORMAT
	    " to %" JSON_INTEGER_FORMAT,
	    name, low, high));
}

int
call_events(struct call *call, struct event_list *events)
{
	const json_t *texts = json_object_get(call->params, "events");

	if (texts == NULL && json_object_get(call->params, "metrics") == NULL)
		return (fail(&call->fault, FAULT_PARAMS,
		    "the parameter \"events\" or \"metrics\" is needed: %s",
		    type_names[TYPE_STRINGS]));
	for (size_t i = 0; i < json_array_size(texts); i++)
		if (event_parse(events,
			json_string_value(json_array_get(texts, i)),
			access_has(&call->conn->peer, RIGHT_TRACEPOINTS),
			&call->fault) == -1)
			return (-1);
	return (0);
}
