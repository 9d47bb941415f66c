/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A perf descriptor cannot be taken back, and its holder can do more than read.
 * So it is the session's alone, follows one thread and no child, and only
 * counts: there is no period to change and no record to redirect.  Stopping or
 * resetting it spoils nobody else's numbers.  What remains depends on the
 * event, and may_hold() judges that.  A view of the module can only be read.
 */

#include "os/privilege.h"
#include "access/access.h"
#include "session/reading.h"
#include "method/self.h"
#include "source/native.h"

/* Such events never wait for a counter, so any number fit in a group. */
static bool
is_free(const struct event_spec *spec)
{
	return (spec->encoding.class == EVENT_SOFTWARE ||
	    spec->encoding.class == EVENT_TSC);
}

static bool
is_loose(const struct event_spec *spec)
{
	return (spec->encoding.class == EVENT_CORE && spec->group == 0 &&
	    (spec->encoding.flags & ENC_PINNED) == 0);
}

int
self_arrange(struct event_list *events, struct fault *fault)
{
	unsigned last = 0;

	if (events->count > PROTO_SELF_MAX)
		return (fail(fault, FAULT_PARAMS,
		    "a thread can read at most %d events at once, not %zu",
		    PROTO_SELF_MAX, events->count));
	for (size_t i = 0; i < events->count; i++)
		if (events->specs[i].group > last)
			last = events->specs[i].group;
	for (size_t i = 0; i < events->count; i++) {
		struct event_spec *spec = &events->specs[i];

		if (!is_free(spec) && !is_loose(spec))
			continue;
		spec->group = last + (is_free(spec) ? 1 : 2);
		spec->weak = true;
	}
	return (0);
}

/*
 * Mapping a hardware event opens every counter of the CPU to rdpmc, and holding
 * one keeps the PMU reserved.  Tracepoints take filters and programs, a
 * breakpoint can be moved, and other PMUs have powers of their own.
 */
static bool
may_hold(const struct peer *peer, const struct event_group *group)
{
	if (event_group_is_hardware(group))
		return (access_has(peer, RIGHT_CPUS) ||
		    privilege_could_count(peer));
	for (unsigned i = 0; i < group->size; i++)
		if (group->members[i].class != EVENT_SOFTWARE &&
		    group->members[i].class != EVENT_TSC)
			return (access_has(peer, RIGHT_ALL_PMUS));
	return (true);
}

static void
collect(struct grants *grants, const struct session *session,
    const struct peer *peer)
{
	for (unsigned i = 0; i < session->nrefs; i++)
		if (native.grant != NULL &&
		    may_hold(peer, session->refs[i].group))
			native.grant(grants, session, &session->refs[i]);
	grant_view(grants, session);
}

/* All or nothing, as a row may be a sum over two grants. */
static void
pack(struct parcel *parcel, struct grants *grants)
{
	for (unsigned g = 0; g < grants->count; g++) {
		if (parcel_add(parcel, grants->list[g].fds,
			grants->list[g].nfds) == -1) {
			parcel_clear(parcel);
			grants->count = 0;
		}
	}
}

static void
write_grants(struct buf *out, const struct grants *grants)
{
	buf_text(out, ",\"grants\":[");
	for (unsigned g = 0; g < grants->count; g++) {
		const struct grant *grant = &grants->list[g];

		buf_member(
		    out, g > 0 ? ",{\"kind\":" : "{\"kind\":", grant->kind);
		buf_text(out, ",\"descriptors\":");
		buf_number(out, grant->nfds);
		buf_text(out, grant->rdpmc ? ",\"rdpmc\":true" : "");
		buf_text(out, ",\"rows\":[");
		for (unsigned i = 0; i < grant->nrows; i++) {
			buf_text(out, i > 0 ? "," : "");
			buf_number(out, grant->rows[i]);
		}
		buf_text(out, "]}");
	}
	buf_text(out, "]");
}

int
method_self_open(struct call *call)
{
	const json_t *target = json_object_get(call->params, "target");
	struct conn *conn = call->conn;
	uint64_t limit = user_limit(conn->user, QUOTA_DESCRIPTORS);
	struct grants grants = { .limit = limit };

	if (!json_is_integer(json_object_get(target, "tid")))
		return (fail(&call->fault, FAULT_BAD_TARGET,
		    "\"target\" must be one thread, as in {\"tid\":N}"));
	if (parcel_check_empty(&conn->parcel, &call->fault) == -1)
		return (-1);
	call->granting = true;
	if (method_session_open(call) == -1)
		return (-1);
	collect(&grants, call->entry->session, &conn->peer);
	pack(&conn->parcel, &grants);
	buf_text(&call->result, "{\"session\":");
	buf_number(&call->result, call->entry->id);
	write_grants(&call->result, &grants);
	buf_text(&call->result, ",");
	reading_write(
	    &call->result, call->entry, conn, (struct reading_options){ 0 });
	buf_text(&call->result, "}");
	if (call->result.failed) {
		parcel_clear(&conn->parcel);
		registry_close(call->entry);
	}
	return (0);
}
