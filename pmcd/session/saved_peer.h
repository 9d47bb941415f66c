/* SPDX-License-Identifier: BSD-2-Clause */

/* The credentials of a named session's opener, as its state file has them. */

#ifndef PMCD_SESSION_SAVED_PEER_H
#define PMCD_SESSION_SAVED_PEER_H

#include <jansson.h>

#include "os/peer.h"

/* Returns NULL if memory ran out. */
json_t *saved_peer_write(const struct peer *);

/* Records that the group database lists the peer.  Returns -1 on failure. */
int saved_peer_mark_listed(json_t *, gid_t);

/* Returns -1 if the JSON is incomplete.  Free the peer even then. */
int saved_peer_read(struct peer *, json_t *);

#endif
