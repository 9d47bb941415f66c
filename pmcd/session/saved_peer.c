/* SPDX-License-Identifier: BSD-2-Clause */

/* Converts the credentials of a session's opener to and from JSON. */

#include <stdlib.h>
#include <string.h>

#include "access/access.h"
#include "access/membership.h"
#include "session/saved_peer.h"

static int
write_group(json_t *saved, gid_t gid, bool listed)
{
	if (json_object_set_new(saved, "member_of", json_integer(gid)) == -1)
		return (-1);
	return (json_object_set_new(saved, "listed", json_boolean(listed)));
}

int
saved_peer_mark_listed(json_t *saved, gid_t gid)
{
	return (write_group(saved, gid, true));
}

/* Adds the group that gives the peer its rights, or once did. */
static int
write_membership(json_t *saved, const struct peer *peer)
{
	struct peer opener;

	if (!peer->needs_group && !access_is_member(peer))
		return (json_object_set_new(saved, "outsider", json_true()));
	opener = access_opener(peer, true);
	return (
	    write_group(saved, opener.group, opener.listed || peer->listed));
}

json_t *
saved_peer_write(const struct peer *peer)
{
	json_t *groups = json_array(), *saved;

	for (size_t i = 0; i < peer->ngroups; i++)
		if (json_array_append_new(
			groups, json_integer(peer->groups[i])) == -1) {
			json_decref(groups);
			return (NULL);
		}
	saved = json_pack("{sIsIsosIsIsbss}", "uid", (json_int_t)peer->uid,
	    "gid", (json_int_t)peer->gid, "groups", groups, "capabilities",
	    (json_int_t)peer->capabilities, "user_namespace",
	    (json_int_t)peer->user_namespace, "root", peer->root, "cgroup_root",
	    peer->cgroup_root != NULL ? peer->cgroup_root : "");
	if (saved != NULL && write_membership(saved, peer) == 0)
		return (saved);
	json_decref(saved);
	return (NULL);
}

int
saved_peer_read(struct peer *peer, json_t *saved)
{
	json_int_t uid, gid, capabilities, user_namespace, member_of = -1;
	const char *cgroup_root = "";
	int root = true, listed = false, outsider = false;
	json_t *groups;

	if (json_unpack(saved, "{sIsIsosIsIs?bs?ss?Is?bs?b}", "uid", &uid,
		"gid", &gid, "groups", &groups, "capabilities", &capabilities,
		"user_namespace", &user_namespace, "root", &root, "cgroup_root",
		&cgroup_root, "member_of", &member_of, "listed", &listed,
		"outsider", &outsider) == -1)
		return (-1);
	*peer = (struct peer){ .uid = (uid_t)uid,
		.gid = (gid_t)gid,
		.root = uid == 0 && root,
		.groups = calloc(json_array_size(groups) + 1, sizeof(gid_t)),
		.capabilities = (uint64_t)capabilities,
		.user_namespace = (ino_t)user_namespace,
		.needs_group = member_of != -1,
		.group = (gid_t)member_of,
		.listed = listed,
		.outsider = outsider };
	if (peer->groups == NULL ||
	    (*cgroup_root != '\0' &&
		(peer->cgroup_root = strdup(cgroup_root)) == NULL))
		return (-1);
	for (size_t i = 0; i < json_array_size(groups); i++)
		peer->groups[peer->ngroups++] =
		    (gid_t)json_integer_value(json_array_get(groups, i));
	if (listed)
		membership_recall(peer->uid, peer->group);
	return (0);
}
