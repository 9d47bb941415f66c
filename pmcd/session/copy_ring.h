/* SPDX-License-Identifier: BSD-2-Clause */

/* The daemon's side of the memory that proto/stack_copy.h lays out. */

#ifndef PMCD_SESSION_COPY_RING_H
#define PMCD_SESSION_COPY_RING_H

#include "access/quota.h"
#include "core/record.h"
#include "rpc/fdpass.h"

/*
 * The daemon never reads the memory, and the client cannot write to it.  A
 * position counts bytes, and only grows.  A closed ring is all zero.
 */
struct copy_ring {
	char *memory;
	size_t size; /* a power of two, which is charged to the user */
	size_t allocated;
	struct user *user;
	int fd;	       /* -1 once it has been passed */
	uint64_t head; /* where the last copy ends */
	uint64_t tail; /* the client has finished with all before this */
};

/*
 * Opens a closed ring, a step at each call.  Returns 1 if there is more to do.
 * Close the ring even if this fails.
 */
int copy_ring_open(struct copy_ring *, struct user *, struct fault *);
void copy_ring_close(struct copy_ring *);

/* Queues the descriptor for the client.  Call it once. */
int copy_ring_pass(struct copy_ring *, struct fd_list *, struct fault *);

/* Returns where it stored the copy, with a length of 0 if there was no room. */
struct copy_place copy_ring_put(struct copy_ring *, const struct stack_copy *);

/* Lets the copies before a position be overwritten. */
int copy_ring_release(struct copy_ring *, uint64_t position, struct fault *);

#endif
