/* SPDX-License-Identifier: BSD-2-Clause */

/* The method session.list. */

#include <string.h>

#include "method/info.h"
#include "method/session_list.h"
#include "proto/json.h"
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

/* A cgroup inside the reader's namespace is shown by its path there. */
static void
write_target(struct buf *out, const char *text, const char *root)
{
	json_t *target = NULL;
	const char *path;

	if (root != NULL &&
	    (target = proto_json_load(
		 text, strlen(text), 0, &(json_error_t){ 0 })) == NULL)
		out->failed = true;
	if (target == NULL || (path = param_string(target, "cgroup")) == NULL ||
	    (path = cgroup_path_below(path, root)) == NULL) {
		jw_raw(out, "target", text);
	} else {
		jw_object(out, "target");
		jw_string(out, "cgroup", path);
		jw_optional(out, "cpus", param_string(target, "cpus"));
		jw_object_end(out);
	}
	json_decref(target);
}

static void
write_details(struct call *call, struct client_session *cs)
{
	struct reading_options options = {
		.per_cpu = param_flag(call->params, "per_cpu", false),
		.recent = param_flag(call->params, "recent", false),
	};
	struct buf *out = &call->result;

	/* Root's exporter takes the sessions of uid 0 for its own. */
	jw_number(out, "uid",
	    cs->user->uid == USER_CONFINED_ROOT &&
		    cs->user != call->conn->user ?
		USER_CONFINED_ROOT :
		cs->opener.uid);
	jw_bool(out, "public", cs->public);
	jw_bool(out, "running", cs->session->running);
	write_target(out, cs->target, call->conn->peer.cgroup_root);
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
