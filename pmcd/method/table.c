/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The table of methods: the handler, the parameters and the access that each
 * needs.
 */

#include "access/access.h"
#include "method/table.h"
#include "proto/value.h"
#include "session/registry.h"
#include "session/spec.h"

enum need {
	NEED_NOTHING,
	NEED_READER, /* of the session named by "session" */
	NEED_OWNER,  /* or root, and pmcd.conf must not declare the session */
	NEED_OWNER_OR_ROOT,
	NEED_OPERATOR, /* root, or the user who started the daemon */
	NEED_ROOT
};

enum effect {
	READS,
	CHANGES, /* so its reply is sent even if the caller is over quota */
	OPENS	 /* it changes something, and also takes descriptors */
};

/* clang-format off */
#define REQUIRED(name, type) { name, PARAM_##type, true }
#define OPTIONAL(name, type) { name, PARAM_##type, false }
#define PARAMS(...) (const struct param[]){ __VA_ARGS__, { 0 } }
#define NO_PARAMS (const struct param[]){ { 0 } }
/* clang-format on */

#define SESSION REQUIRED("session", SESSION)
#define EVENTS OPTIONAL("events", STRINGS)
#define PER_CPU OPTIONAL("per_cpu", BOOLEAN)
#define RECENT OPTIONAL("recent", BOOLEAN)
#define INTERVAL OPTIONAL("interval_ms", INTEGER)

static const struct method {
	const char *name;
	int (*handler)(struct call *);
	enum need need;
	enum effect effect;
	const struct param *params;
} methods[] = {
	{ "session.read", method_session_read, NEED_READER, READS,
	    PARAMS(SESSION, PER_CPU, RECENT, OPTIONAL("lap", BOOLEAN),
		OPTIONAL("merge", BOOLEAN)) },
	{ "session.open", method_session_open, NEED_NOTHING, OPENS,
	    spec_params },
	{ "session.start", method_session_start, NEED_OWNER, CHANGES,
	    PARAMS(SESSION) },
	{ "session.stop", method_session_stop, NEED_OWNER, CHANGES,
	    PARAMS(SESSION) },
	{ "session.reset", method_session_reset, NEED_OWNER_OR_ROOT, CHANGES,
	    PARAMS(SESSION) },
	{ "session.close", method_session_close, NEED_OWNER, CHANGES,
	    PARAMS(SESSION) },
	{ "session.focus", method_session_focus, NEED_OWNER, CHANGES,
	    PARAMS(SESSION) },
	{ "session.period", method_session_period, NEED_OWNER, OPENS,
	    PARAMS(SESSION, OPTIONAL("event", INTEGER),
		OPTIONAL("period", COUNT), OPTIONAL("frequency", INTEGER)) },
	{ "session.flush", method_session_flush, NEED_OWNER, CHANGES,
	    PARAMS(SESSION) },
	{ "session.release", method_session_release, NEED_OWNER, CHANGES,
	    PARAMS(SESSION, REQUIRED("position", COUNT)) },
	{ "session.trace", method_session_trace, NEED_OWNER, OPENS,
	    PARAMS(SESSION, REQUIRED("functions", STRINGS), EVENTS) },
	{ "session.list", method_session_list, NEED_NOTHING, READS,
	    PARAMS(OPTIONAL("readings", BOOLEAN), PER_CPU, RECENT,
		OPTIONAL("standing", BOOLEAN), OPTIONAL("daemon", BOOLEAN)) },
	{ "session.subscribe", method_session_subscribe, NEED_READER, CHANGES,
	    PARAMS(SESSION, INTERVAL, PER_CPU, RECENT) },
	{ "session.unsubscribe", method_session_unsubscribe, NEED_READER,
	    CHANGES, PARAMS(SESSION) },
	{ "snapshot.open", method_snapshot_open, NEED_READER, OPENS,
	    PARAMS(SESSION, INTERVAL) },
	{ "snapshot.close", method_snapshot_close, NEED_NOTHING, CHANGES,
	    PARAMS(REQUIRED("snapshot", INTEGER)) },
	{ "self.open", method_self_open, NEED_NOTHING, OPENS,
	    PARAMS(REQUIRED("events", STRINGS), REQUIRED("target", OBJECT)) },
	{ "backend.set", method_backend_set, NEED_ROOT, OPENS,
	    PARAMS(REQUIRED("backend", STRING)) },
	{ "info", method_info, NEED_NOTHING, READS, NO_PARAMS },
	{ "events.list", method_events_list, NEED_NOTHING, READS,
	    PARAMS(OPTIONAL("pattern", STRING)) },
	{ "events.plan", method_events_plan, NEED_NOTHING, READS,
	    PARAMS(EVENTS, OPTIONAL("metrics", STRINGS),
		OPTIONAL("pmu", STRING)) },
	{ "events.reload", method_events_reload, NEED_OPERATOR, CHANGES,
	    NO_PARAMS },
	{ "metrics.list", method_metrics_list, NEED_NOTHING, READS,
	    PARAMS(OPTIONAL("pattern", STRING)) },
	{ "counters.list", method_counters_list, NEED_NOTHING, READS,
	    PARAMS(OPTIONAL("hardware", BOOLEAN)) },
};

static int
check_need(enum need need, struct call *call)
{
	if (need == NEED_NOTHING)
		return (0);
	if (need == NEED_OPERATOR)
		return (access_require(&call->conn->peer, RIGHT_ALL_PMUS,
		    "reloading the event files", &call->fault));
	if (need == NEED_ROOT)
		return (access_require(&call->conn->peer, RIGHT_ALL_USERS,
		    "changing how pmcd serves everyone", &call->fault));
	call->cs = registry_find(
	    call->conn, json_object_get(call->params, "session"), &call->fault);
	if (call->cs == NULL)
		return (-1);
	if (need == NEED_OWNER && call->cs->user->uid == USER_SYSTEM)
		return (fail(&call->fault, FAULT_DENIED,
		    "that session is declared in pmcd.conf; root changes it there, "
		    "and reloads pmcd"));
	if (need == NEED_READER || registry_may_change(call->cs, call->conn))
		return (0);
	if (call->cs->user->uid == USER_SYSTEM)
		return (fail(&call->fault, FAULT_DENIED,
		    "that session is declared in pmcd.conf; only root may reset it"));
	return (fail(&call->fault, FAULT_DENIED,
	    "that session is another user's; anyone may read it, but only its "
	    "owner and root may change it"));
}

static int
invoke(const struct method *m, struct call *call)
{
	if (params_check(m->name, m->params, call->params, &call->fault) ==
		-1 ||
	    check_need(m->need, call) == -1 ||
	    (m->effect == OPENS && call->state == NULL &&
		quota_check_root_reserve(call->conn->user, &call->fault) == -1))
		return (-1);
	if (m->effect != READS)
		call->result.limit = 0;
	return (m->handler(call));
}

int
method_call(struct call *call, const char *name)
{
	char known[FAULT_MESSAGE_MAX] = "";

	for (size_t i = 0; i < nitems(methods); i++)
		if (strcmp(methods[i].name, name) == 0)
			return (invoke(&methods[i], call));
	for (size_t i = 0; i < nitems(methods); i++) {
		strlcat(known, i > 0 ? ", " : "", sizeof(known));
		strlcat(known, methods[i].name, sizeof(known));
	}
	return (fail(&call->fault, FAULT_METHOD,
	    "unknown method \"%.80s\"; there are %s", name, known));
}
