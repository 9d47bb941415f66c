/* SPDX-License-Identifier: BSD-2-Clause */

/* Converts the credentials of a session's opener to and from JSON. */

#include <stdlib.h>

#include "session/saved_peer.h"

json_t *
saved_peer_write(const struct peer *peer)
{
	json_t *groups = json_array();

	for (size_t i = 0; i < peer->ngroups; i++)
		if (json_array_append_new(
			groups, json_integer(peer->groups[i])) == -1) {
			json_decref(groups);
			return (NULL);
		}
	return (json_pack("{sIsIsosIsI}", "uid", (json_int_t)peer->uid, "gid",
	    (json_int_t)peer->gid, "groups", groups, "capabilities",
	    (json_int_t)peer->capabilities, "user_namespace",
	    (json_int_t)peer->user_namespace));
}

int
saved_peer_read(struct peer *peer, json_t *saved)
{
	json_int_t uid, gid, capabilities, user_namespace;
	json_t *groups;

	if (json_unpack(saved, "{sIsIsosIsI}", "uid", &uid, "gid", &gid,
		"groups", &groups, "capabilities", &capabilities,
		"user_namespace", &user_namespace) == -1)
		return (-1);
	*peer = (struct peer){ .uid = (uid_t)uid,
		.gid = (gid_t)gid,
		.root = uid == 0,
		.groups = calloc(json_array_size(groups) + 1, sizeof(gid_t)),
		.capabilities = (uint64_t)capabilities,
		.user_namespace = (ino_t)user_namespace };
	for (size_t i = 0; peer->groups != NULL && i < json_array_size(groups);
	     i++)
		peer->groups[peer->ngroups++] =
		    (gid_t)json_integer_value(json_array_get(groups, i));
	return (0);
}
