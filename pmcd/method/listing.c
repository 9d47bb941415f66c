/* SPDX-License-Identifier: BSD-2-Clause */

/* The methods session.list and counters.list. */

#include <inttypes.h>

#include "method/info.h"
#include "method/listing.h"
#include "session/reading.h"

#define BLAMED_MAX 3 /* names that a fault has room for */

/* Opens an object for a session.  Returns false, closed, if it is hidden. */
static bool
write_identity(struct buf *out, const struct client_session *entry,
    const struct conn *reader)
{
	if (entry->parent != NULL)
		entry = entry->parent;
	if (!entry_shows(entry, reader)) {
		buf_text(out, "{\"owner\":\"another user\"}");
		return (false);
	}
	buf_text(out, "{\"session\":");
	buf_number(out, entry->id);
	buf_text(out, ",\"name\":");
	if (entry->name != NULL)
		buf_string(out, entry->name);
	else
		buf_text(out, "null");
	buf_text(out, ",\"owner\":");
	buf_string(out, user_name(entry->user));
	return (true);
}

void
listing_client(struct call *call, const struct client_session *entry,
    bool named, bool *any)
{
	if (named && !entry_shows(entry, call->conn))
		return;
	buf_text(&call->result, *any ? "," : "");
	*any = true;
	if (write_identity(&call->result, entry, call->conn))
		buf_text(&call->result, "}");
}

static bool
is_blamed(const struct session *session)
{
	for (unsigned i = 0; i < session->nrefs; i++)
		if (event_group_conflicts(session->refs[i].group))
			return (true);
	return (false);
}

void
listing_blame(struct call *call)
{
	const char *lead = "; the counters are held by ";
	struct fault *fault = &call->fault;
	unsigned shown = 0;
	bool hidden = false;

	for (struct client_session *entry = registry_next(NULL);
	     entry != NULL && fault->kind == FAULT_BUSY;
	     entry = registry_next(entry)) {
		if (!is_blamed(entry->session))
			continue;
		if (!entry_shows(entry, call->conn)) {
			hidden = true;
		} else if (shown++ < BLAMED_MAX) {
			if (entry->name != NULL)
				fault_set(fault, FAULT_BUSY, "%s%s%s/%s",
				    fault->message, lead,
				    user_name(entry->user), entry->name);
			else
				fault_set(fault, FAULT_BUSY,
				    "%s%ssession %" PRIu64 " of %s",
				    fault->message, lead, entry->id,
				    user_name(entry->user));
			lead = ", ";
		}
	}
	if (shown > BLAMED_MAX)
		fault_set(fault, FAULT_BUSY, "%s, %u more", fault->message,
		    shown - BLAMED_MAX);
	if (hidden)
		fault_set(fault, FAULT_BUSY, "%s%sanother user", fault->message,
		    lead);
}

/* The names of a session's rows, or of those that use one share. */
static void
write_events(
    struct buf *out, const struct session *session, const struct group_ref *ref)
{
	const char *separator = "";

	buf_text(out, ",\"events\":[");
	for (unsigned r = 0; r < session->nrows; r++) {
		if (ref != NULL && session->rows[r].ref != ref)
			continue;
		buf_text(out, separator);
		buf_string(out, session->rows[r].name);
		separator = ",";
	}
	buf_text(out, "]");
}

static void
write_session(struct call *call, struct client_session *entry)
{
	struct reading_options options = { call_flag(call, "per_cpu", false),
		false };
	struct buf *out = &call->result;

	if (!write_identity(out, entry, call->conn))
		return;
	buf_text(out, ",\"uid\":");
	buf_number(out, entry->opener.uid);
	buf_text(out, entry->public ? ",\"public\":true" : ",\"public\":false");
	buf_text(out, ",\"running\":");
	buf_text(out, entry->session->running ? "true" : "false");
	buf_text(out, ",\"target\":");
	buf_text(out, entry->target);
	write_events(out, entry->session, NULL);
	for (size_t i = 0; i < entry->metrics.count; i++) {
		buf_text(out, i == 0 ? ",\"metrics\":[" : ",");
		buf_string(out, entry->metrics.items[i].name);
	}
	buf_text(out, entry->metrics.count > 0 ? "]" : "");
	if (call_flag(call, "readings", false)) {
		buf_text(out, ",\"reading\":{");
		reading_write(out, entry, call->conn, options);
		buf_text(out, "}");
	}
	buf_text(out, "}");
}

int
method_session_list(struct call *call)
{
	bool standing = call_flag(call, "standing", false);
	const char *separator = "";

	buf_text(&call->result, "{\"sessions\":[");
	for (struct client_session *entry = registry_next(NULL);
	     entry != NULL && !call->result.failed;
	     entry = registry_next(entry)) {
		if (entry->parent != NULL ||
		    (standing && entry->user->uid != USER_SYSTEM))
			continue;
		buf_text(&call->result, separator);
		separator = ",";
		write_session(call, entry);
	}
	buf_text(&call->result, "]");
	if (call_flag(call, "daemon", false)) {
		buf_text(&call->result, ",\"daemon\":");
		info_summary(&call->result, call->conn);
	}
	buf_text(&call->result, "}");
	return (0);
}

/* What is counted and where, if the caller may see any of the shares. */
static bool
write_subject(struct call *call, const struct event_group *group)
{
	struct buf *out = &call->result;
	const struct group_ref *ref, *shown = NULL;
	char spelled[CPUS_TEXT_MAX];
	struct cpus cpus = { 0 };
	uint64_t descriptors = 0;

	LIST_FOREACH(ref, &group->refs, link) {
		if (!entry_shows(ref->session->owner, call->conn))
			continue;
		shown = ref;
		for (size_t i = 0; i < CPUS_MAX / 64; i++)
			cpus.bits[i] |= ref->cpus->bits[i];
	}
	if (shown == NULL)
		return (false);
	write_events(out, shown->session, shown);
	buf_text(out, ",\"target\":");
	if (group->tasks != NULL || group->cgroup != NULL)
		buf_text(out,
		    ((struct client_session *)shown->session->owner)->target);
	else
		buf_take(out,
		    json_pack("{ss}", "cpus", cpus_format(&cpus, spelled)));
	CPUS_FOREACH(cpu, &cpus)
		descriptors +=
		    group->source->descriptors(group->instances[cpu]);
	buf_text(out, ",\"descriptors\":");
	buf_number(out, descriptors);
	return (true);
}

static void
write_counter(struct call *call, const struct event_group *group)
{
	struct buf *out = &call->result;
	const struct group_ref *ref;
	bool named, any = false;

	buf_text(out, "{\"source\":");
	buf_string(out, group->source->name);
	named = write_subject(call, group);
	buf_text(out, ",\"clients\":[");
	LIST_FOREACH(ref, &group->refs, link)
		listing_client(call, ref->session->owner, named, &any);
	buf_text(out, "]}");
}

int
method_counters_list(struct call *call)
{
	const char *separator = "";

	buf_text(&call->result, "{\"counters\":[");
	for (struct event_group *group = event_group_next(NULL);
	     group != NULL && !call->result.failed;
	     group = event_group_next(group)) {
		if (group->source == &no_source)
			continue;
		buf_text(&call->result, separator);
		separator = ",";
		write_counter(call, group);
	}
	buf_text(&call->result, "]");
	if (call_flag(call, "hardware", true))
		listing_hardware(call);
	buf_text(&call->result, "}");
	return (0);
}
