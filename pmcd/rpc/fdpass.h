/* SPDX-License-Identifier: BSD-2-Clause */

/* Descriptors that wait to go out with a connection's next bytes. */

#ifndef PMCD_RPC_FDPASS_H
#define PMCD_RPC_FDPASS_H

#include <sys/types.h>

#include "base/fault.h"
#include "proto/value.h"

struct fd_list {
	unsigned count;
	int fds[PROTO_FDS_MAX];
};

/*
 * Fails if descriptors are still unsent: a client could not tell which reply
 * they belong to.
 */
int fd_list_check_empty(const struct fd_list *, struct fault *);

/* Adds duplicates of all the descriptors, or fails and adds none. */
int fd_list_add(struct fd_list *, const int *fds, unsigned count);
void fd_list_clear(struct fd_list *);

/* Like send(2), without blocking.  The descriptors go with the first byte. */
ssize_t fd_list_send(struct fd_list *, int socket, void *, size_t);

#endif
