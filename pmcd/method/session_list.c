/* SPDX-License-Identifier: BSD-2-Clause */

/* The method session.list. */

#include "method/info.h"
#include "method/session_list.h"
#include "rpc/params.h"
#include "session/reading_json.h"

bool
list_write_identity(
    struct buf *out, const struct client_session *cs, const struct conn *reader)
{
	if (cs->parent != NULL)
		cs = cs->parent;
	if (!registry_may_read(cs, reader)) {
		jw_string(out, "owner", "another user");
		return (false);
	}
	jw_number(out, "session", cs->id);
	jw_string(out, "name", cs->name);
	jw_string(out, "owner", user_name(cs->user));
	return (true);
}

void
list_write_events(
    struct buf *out, const struct session *session, const struct group_ref *ref)
{
	jw_array(out, "events");
	for (unsigned r = 0; r < session->nrows; r++)
		if (ref == NULL || session->rows[r].ref == ref)
			jw_string(out, NULL, session->rows[r].name);
	jw_array_end(out);
}

static void
write_details(struct call *call, struct client_session *cs)
{
	struct reading_options options = { .per_cpu = param_flag(call->params,
					       "per_cpu", false) };
	struct buf *out = &call->result;

	jw_number(out, "uid", cs->opener.uid);
	jw_bool(out, "public", cs->public);
	jw_bool(out, "running", cs->session->running);
	jw_raw(out, "target", cs->target);
	list_write_events(out, cs->session, NULL);
	if (cs->metrics.count > 0) {
		jw_array(out, "metrics");
		for (size_t i = 0; i < cs->metrics.count; i++)
			jw_string(out, NULL, cs->metrics.items[i].name);
		jw_array_end(out);
	}
	if (param_flag(call->params, "readings", false)) {
		jw_object(out, "reading");
		reading_write(out, cs, call->conn, options);
		jw_object_end(out);
	}
}

int
method_session_list(struct call *call)
{
	bool standing = param_flag(call->params, "standing", false);
	struct buf *out = &call->result;

	jw_array(out, "sessions");
	for (struct client_session *cs = registry_next(NULL);
	     cs != NULL && !out->failed; cs = registry_next(cs)) {
		if (cs->parent != NULL ||
		    (standing && cs->user->uid != USER_SYSTEM))
			continue;
		jw_object(out, NULL);
		if (list_write_identity(out, cs, call->conn))
			write_details(call, cs);
		jw_object_end(out);
	}
	jw_array_end(out);
	if (param_flag(call->params, "daemon", false))
		info_write_summary(out, call->conn);
	return (0);
}
