/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The memory in which a connection's sampling sessions receive stack copies.
 * The connection's lock must be held.
 */

#ifndef LIBPMCD_COPIES_H
#define LIBPMCD_COPIES_H

#include <sys/queue.h>

#include "libpmcd/records.h"
#include "libpmcd/stream.h"

struct mapped_ring;

SLIST_HEAD(copy_rings, mapped_ring);

/*
 * Maps the descriptor that came with the reply which opened a session, and
 * closes it.  Returns -1 with errno, which is EMFILE if none came.
 */
int libpmcd_copies_map(
    struct copy_rings *, uint64_t session, struct passed_fds *);

void libpmcd_copies_unmap(struct copy_rings *, uint64_t session);
void libpmcd_copies_unmap_all(struct copy_rings *);

/*
 * Gives the samples their copies, in memory that the records own, and queues a
 * session.release from time to time.  Returns -1 with errno EPROTO.  A copy for
 * which there is no memory stays lost.
 */
int libpmcd_copies_take(struct copy_rings *, struct records *, struct stream *);

#endif
