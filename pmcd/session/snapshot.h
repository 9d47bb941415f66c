/* SPDX-License-Identifier: BSD-2-Clause */

/* The daemon's side of the memory that proto/snapshot.h lays out. */

#ifndef PMCD_SESSION_SNAPSHOT_H
#define PMCD_SESSION_SNAPSHOT_H

#include "proto/snapshot.h"
#include "session/registry.h"

/* The daemon keeps its own copies of these, and never reads the memory. */
struct snapshot {
	struct snapshot_head *head;
	struct conn *reader;
	size_t size; /* charged to its user */
	uint64_t id;
	uint64_t sequence;
	uint64_t interval_ns;
};

/* Fills the memory, and queues its descriptor on the reader's connection. */
struct snapshot *snapshot_open(struct client_session *, struct conn *reader,
    uint64_t interval_ns, struct fault *);

/* Returns whether these totals are the last, because the target has exited. */
bool snapshot_refresh(struct snapshot *, struct client_session *);

/* Stores the final status for the reader.  The snapshot may be NULL. */
void snapshot_close(struct snapshot *, enum snapshot_status);

#endif
