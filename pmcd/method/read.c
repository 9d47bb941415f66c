/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The methods that read a session: once, by subscription, or through a
 * snapshot.
 */

#include "method/session.h"
#include "rpc/params.h"
#include "session/subscribe.h"

#define INTERVAL_DEFAULT_MS 1000
#define INTERVAL_MAX_MS (24 * 60 * 60 * 1000)

/* Fails if the session cannot give what the parameters ask for. */
static int
parse_options(struct call *call, struct reading_options *options)
{
	const struct client_session *cs = call->cs;

	options->per_cpu = param_flag(call->params, "per_cpu", cs->per_cpu);
	options->lap = param_flag(call->params, "lap", false);
	options->apart = !param_flag(call->params, "merge", true);
	options->recent = param_flag(call->params, "recent", false);
	if (options->recent && !recent_applies(cs))
		return (fail(&call->fault, FAULT_PARAMS,
		    cs->name == NULL ?
			"only a named session has a recent window; give it a name, or take laps" :
			"this pmcd keeps no recent window; have root set recent-window in pmcd.conf"));
	if (options->per_cpu && cs->session->width == 1 &&
	    !(cs->set != NULL && cs->per_cpu))
		return (fail(&call->fault, FAULT_PARAMS,
		    cs->session->target.tasks != NULL ?
			"per-CPU values need CPUs or a cgroup as the target" :
			"this session keeps no per-CPU values; open it with "
			"\"per_cpu\":true, which is -A to pmcctl and in pmcd.conf"));
	if (options->lap && !registry_may_change(cs, call->conn))
		return (fail(&call->fault, FAULT_DENIED,
		    "only a session's owner and root may take laps; subtract "
		    "two readings instead"));
	return (0);
}

static int
parse_interval(struct call *call, json_int_t *ms)
{
	*ms = INTERVAL_DEFAULT_MS;
	return (param_number(
	    call->params, "interval_ms", 1, INTERVAL_MAX_MS, ms, &call->fault));
}

static int
read_totals(struct call *call)
{
	struct reading_options options;

	if (parse_options(call, &options) == -1)
		return (-1);
	reading_write(&call->result, call->cs, call->conn, options);
	return (0);
}

int
method_session_read(struct call *call)
{
	return (call->cs->session->running ?
		method_with_counts(call, read_totals) :
		read_totals(call));
}

int
method_session_subscribe(struct call *call)
{
	struct reading_options options;
	json_int_t ms;

	if (parse_interval(call, &ms) == -1 ||
	    parse_options(call, &options) == -1)
		return (-1);
	return (subscription_open(
	    call->cs, call->conn, (uint64_t)ms, options, &call->fault));
}

int
method_session_unsubscribe(struct call *call)
{
	subscription_close(call->cs, call->conn);
	return (0);
}

int
method_snapshot_open(struct call *call)
{
	struct buf *out = &call->result;
	struct conn *conn = call->conn;
	json_int_t ms;
	uint64_t id;

	if (call->cs->set != NULL)
		return (fail(&call->fault, FAULT_PARAMS,
		    "a session on a pattern of cgroups has no snapshots, as its "
		    "rows come and go; subscribe to it instead"));
	if (parse_interval(call, &ms) == -1 ||
	    (id = subscription_open_snapshot(
		 call->cs, conn, (uint64_t)ms, &call->fault)) == 0)
		return (-1);
	jw_number(out, "snapshot", id);
	reading_write(
	    out, call->cs, conn, (struct reading_options){ .apart = true });
	if (out->failed) {
		fd_list_clear(&conn->outgoing_fds);
		subscription_close_snapshot(conn, id);
	}
	return (0);
}

int
method_snapshot_close(struct call *call)
{
	subscription_close_snapshot(call->conn,
	    (uint64_t)json_integer_value(
		json_object_get(call->params, "snapshot")));
	return (0);
}
