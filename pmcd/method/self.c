/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The method self.open, which lets a thread read its own counters directly.
 *
 * A perf descriptor cannot be taken back, and its holder can do more than read.
 * So it is the session's alone, follows one thread and no child, and only
 * counts: there is no period to change and no record to redirect.  Stopping or
 * resetting it affects nobody else's numbers.  The remaining risk depends on
 * the event, and may_hold() decides on that.  A view of the module can only be
 * read.
 */

#include "access/access.h"
#include "method/session.h"
#include "os/privilege.h"
#include "session/reading_json.h"
#include "source/native.h"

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

/* Queues all the descriptors or none, as a row may be a sum over two grants. */
static void
pack(struct fd_list *outgoing_fds, struct grants *grants)
{
	for (unsigned g = 0; g < grants->count; g++) {
		if (fd_list_add(outgoing_fds, grants->list[g].fds,
			grants->list[g].nfds) == -1) {
			fd_list_clear(outgoing_fds);
			grants->count = 0;
		}
	}
}

static void
write_grants(struct buf *out, const struct grants *grants)
{
	jw_array(out, "grants");
	for (unsigned g = 0; g < grants->count; g++) {
		const struct grant *grant = &grants->list[g];

		jw_object(out, NULL);
		jw_string(out, "kind", grant->kind);
		jw_number(out, "descriptors", grant->nfds);
		jw_flag(out, "rdpmc", grant->rdpmc);
		jw_array(out, "rows");
		for (unsigned i = 0; i < grant->nrows; i++)
			jw_number(out, NULL, grant->rows[i]);
		jw_array_end(out);
		jw_object_end(out);
	}
	jw_array_end(out);
}

int
method_self_open(struct call *call)
{
	const json_t *target = json_object_get(call->params, "target");
	struct conn *conn = call->conn;
	uint64_t limit = quota_limit(conn->user, QUOTA_DESCRIPTORS);
	struct grants grants = { .limit = limit };
	int result;

	if (!json_is_integer(json_object_get(target, "tid")))
		return (fail(&call->fault, FAULT_BAD_TARGET,
		    "\"target\" must be one thread, as in {\"tid\":N}"));
	if (fd_list_check_empty(&conn->outgoing_fds, &call->fault) == -1)
		return (-1);
	if ((result = method_create_session(call, true)) != 0)
		return (result);
	session_end_prefetch(call->cs->session);
	collect(&grants, call->cs->session, &conn->peer);
	pack(&conn->outgoing_fds, &grants);
	jw_number(&call->result, "session", call->cs->id);
	write_grants(&call->result, &grants);
	reading_write(
	    &call->result, call->cs, conn, (struct reading_options){ 0 });
	if (call->result.failed) {
		fd_list_clear(&conn->outgoing_fds);
		session_destroy(call->cs);
	}
	return (0);
}
