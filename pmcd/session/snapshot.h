/* SPDX-License-Identifier: BSD-2-Clause */

/* The daemon's side of the memory that proto/snapshot.h lays out. */

#ifndef PMCD_SESSION_SNAPSHOT_H
#define PMCD_SESSION_SNAPSHOT_H

#include "proto/snapshot.h"
#include "session/registry.h"

/* Nothing is read back from the memory itself. */
struct mirror {
	struct snapshot_head *head;
	struct conn *reader;
	size_t size; /* charged to its user */
	uint64_t id;
	uint64_t sequence;
	uint64_t interval_ns;
};

/* Fills the memory, and puts its descriptor in the reader's empty parcel. */
struct mirror *mirror_open(struct client_session *, struct conn *reader,
    uint64_t interval_ns, struct fault *);

/* Returns whether these totals are the last, because the target has exited. */
bool mirror_refresh(struct mirror *, struct client_session *);

/* Leaves the reader that status.  Does nothing to NULL. */
void mirror_close(struct mirror *, enum snapshot_status);

#endif
