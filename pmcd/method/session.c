/* SPDX-License-Identifier: BSD-2-Clause */

/* The methods that open, read and change one session. */

#include <stdlib.h>

#include "proto/value.h"
#include "access/access.h"
#include "session/attach.h"
#include "session/errand.h"
#include "method/listing.h"
#include "method/metrics.h"
#include "session/persist.h"
#include "method/sampling.h"
#include "method/self.h"
#include "session/checkpoint.h"
#include "source/backend.h"

static int
parse_start(struct call *call, enum session_start *start)
{
	static const char *const names[] = { [START_NOW] = "now",
		[START_MANUAL] = "manual",
		[START_EXEC] = "exec" };
	const char *name = call_string(call, "start");

	for (size_t i = 0; i < nitems(names); i++) {
		*start = (enum session_start)i;
		if (name == NULL || strcmp(name, names[i]) == 0)
			return (0);
	}
	return (fail(&call->fault, FAULT_PARAMS,
	    "\"start\" must be \"now\", \"manual\" or \"exec\", not \"%.80s\"",
	    name));
}

static bool
is_sampling(const struct call *call)
{
	return (json_object_get(call->params, "sample") != NULL);
}

static int
parse_events(
    struct call *call, struct event_list *events, struct metric_list *metrics)
{
	const struct peer *peer = &call->conn->peer;

	if ((is_sampling(call) ? sampling_events : call_events)(call, events) ==
		-1 ||
	    (call->granting && self_arrange(events, &call->fault) == -1))
		return (-1);
	for (size_t i = 0; i < events->count; i++)
		if (access_check_event(peer, &events->specs[i], &call->fault) ==
		    -1)
			return (-1);
	if (metrics_take(call, metrics, events, true) == -1)
		return (-1);
	return (user_may_take(
	    call->conn->user, QUOTA_EVENTS, events->count, &call->fault));
}

static int
describe_entry(struct call *call, struct client_session *entry)
{
	const char *name = call_string(call, "name");

	entry->public = call_flag(call, "public", false);
	entry->per_cpu = call_flag(call, "per_cpu", false);
	if (call->errand != NULL && call->errand->cgroup != NULL &&
	    (entry->cgroup = strdup(call->errand->cgroup)) == NULL)
		return (fail_memory(&call->fault));
	if (name == NULL && entry->public)
		return (fail(&call->fault, FAULT_PARAMS,
		    "a public session needs a \"name\""));
	if (name == NULL)
		return (0);
	if (registry_check_name(call->conn, name, &call->fault) == -1)
		return (-1);
	entry->name = strdup(name);
	return (entry->name == NULL ? fail_memory(&call->fault) : 0);
}

static void
write_opened(struct buf *out, const struct client_session *entry)
{
	const struct session *session = entry->session;
	bool any = false;

	buf_text(out, "{\"session\":");
	buf_number(out, entry->id);
	if (entry->stream != NULL) {
		buf_text(out, ",");
		sampling_write(out, entry);
	}
	for (unsigned r = 0; r < session->nrows; r++) {
		if (!session->rows[r].narrowed)
			continue;
		buf_text(out, any ? "," : ",\"narrowed\":[");
		buf_string(out, session->rows[r].name);
		any = true;
	}
	buf_text(out, any ? "]}" : "}");
}

static int
open_entry(
    struct call *call, struct event_list *events, struct client_session *entry)
{
	struct session_request request = { .user = call->conn->peer.uid,
		.events = events };

	if (user_may_take(call->conn->user, QUOTA_SESSIONS, 1, &call->fault) ==
		-1 ||
	    describe_entry(call, entry) == -1 ||
	    parse_start(call, &request.start) == -1 ||
	    parse_events(call, events, &entry->metrics) == -1 ||
	    (entry->public &&
		user_may_take(call->conn->user, QUOTA_PUBLIC,
		    events->count + entry->metrics.count, &call->fault) == -1))
		return (-1);
	/* Whoever reads a named session may not be who opened it. */
	request.per_cpu = entry->per_cpu || entry->name != NULL;

	return (is_sampling(call) ?
		sampling_open(call, &request, events, entry) :
		attach_open(call, &request, entry));
}

int
method_session_open(struct call *call)
{
	struct client_session *entry = calloc(1, sizeof(*entry));
	struct event_list events = { 0 };
	int result;

	if (entry == NULL)
		return (fail_memory(&call->fault));
	result = open_entry(call, &events, entry);
	backend_relax();
	event_list_free(&events);
	if (result == -1) {
		metric_list_free(&entry->metrics);
		listing_blame(call);
		free(entry->cgroup);
		free(entry->name);
		free(entry);
		return (-1);
	}
	registry_add(entry, call->conn, call->errand);
	if (call->errand != NULL || call->granting) {
		call->entry = entry;
		return (0);
	}
	if (entry->stream != NULL)
		stream_start(entry->stream, entry->id, &entry->session->target);
	write_opened(&call->result, entry);
	if (call->result.failed) {
		registry_close(entry);
	} else if (entry->name != NULL) {
		turn_refresh();
		persist_begin(entry, call->params, &call->conn->peer, NULL);
		upkeep_wake();
	}
	return (0);
}

int
method_session_read(struct call *call)
{
	struct reading_options options;

	if (reading_choose(call, &options) == -1)
		return (-1);
	buf_text(&call->result, "{");
	reading_write(&call->result, call->entry, call->conn, options);
	buf_text(&call->result, "}");
	return (0);
}

int
method_session_start(struct call *call)
{
	struct client_session *entry = call->entry;

	if (entry->session->target.detached)
		return (fail(&call->fault, FAULT_NO_TARGET,
		    "that session could not have its target again when pmcd "
		    "restarted, and only keeps its totals; delete it, and open a "
		    "new one"));
	if (session_start(entry_session(entry), turn_now(), &call->fault) ==
	    -1) {
		listing_blame(call);
		return (-1);
	}
	if (entry->stream != NULL)
		sampler_run(&entry->stream->sampler, true);
	entry->read_at = turn_now();
	entry->idle = false;
	persist_checkpoint(entry);
	if (entry->name != NULL)
		upkeep_wake();
	return (0);
}

int
method_session_stop(struct call *call)
{
	session_stop(entry_session(call->entry), turn_now());
	persist_checkpoint(call->entry);
	if (call->entry->stream != NULL) {
		sampler_run(&call->entry->stream->sampler, false);
		stream_flush(call->entry->stream);
	}
	return (0);
}

int
method_session_reset(struct call *call)
{
	session_reset(entry_session(call->entry), turn_now());
	call->entry->gap_ns = 0;
	persist_checkpoint(call->entry);
	return (0);
}

int
method_session_close(struct call *call)
{
	registry_close(call->entry);
	return (0);
}
