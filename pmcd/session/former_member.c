/* SPDX-License-Identifier: BSD-2-Clause */

/* Stops each session that its owner could no longer open. */

#include <inttypes.h>
#include <string.h>

#include "access/access.h"
#include "access/membership.h"
#include "base/log.h"
#include "proto/json.h"
#include "rpc/read_time.h"
#include "session/create.h"
#include "session/former_member.h"
#include "session/persist.h"
#include "session/saved_peer.h"

#define LEFT_GROUP "its owner is no longer in the group that may count this"

/*
 * A session can be saved before its owner has been looked up.  The next daemon
 * needs the answer, to tell a user who has left from one who was never listed.
 */
static void
save_as_listed(struct client_session *cs)
{
	const char *old = persist_description(cs);
	json_t *description;
	json_error_t error;
	char *text = NULL;

	if (old == NULL)
		return;
	description = proto_json_load(old, strlen(old), 0, &error);
	if (saved_peer_mark_listed(
		json_object_get(description, "peer"), cs->opener.group) == 0)
		text = proto_json_dump(description, 0);
	json_decref(description);
	if (text == NULL)
		return;
	persist_begin(cs, text);
	cs->opener.listed = true;
}

static void
check(struct client_session *cs)
{
	struct peer *opener = &cs->opener;
	gid_t gid;

	if (access_has_lapsed(opener)) {
		log_info("session %" PRIu64 " of uid %u counts no more: %s",
		    cs->id, (unsigned)opener->uid, LEFT_GROUP);
		session_revoke(cs, LEFT_GROUP);
		opener->needs_group = false;
		return;
	}
	if (membership_group(&gid) && gid != opener->group) {
		opener->group = gid;
		opener->listed = false;
	}
	if (!opener->listed && membership_of(opener->uid) == MEMBERSHIP_LISTED)
		save_as_listed(cs);
}

void
former_member_check_all(void)
{
	read_time_refresh();
	for (struct client_session *cs = registry_next(NULL); cs != NULL;
	     cs = registry_next(cs))
		if (cs->opener.needs_group)
			check(cs);
}
