/* SPDX-License-Identifier: BSD-2-Clause */

/* Descriptors that wait to go out with a connection's next bytes. */

#ifndef PMCD_RPC_FDPASS_H
#define PMCD_RPC_FDPASS_H

#include <sys/types.h>

#include "base/fault.h"
#include "proto/value.h"

struct parcel {
	unsigned count;
	int fds[PROTO_FDS_MAX];
};

/* A client can tell whose descriptors it has only if one reply's are due. */
int parcel_check_empty(const struct parcel *, struct fault *);

/* Adds copies of them all, or else of none. */
int parcel_add(struct parcel *, const int *fds, unsigned count);
void parcel_clear(struct parcel *);

/* Like send(2), without blocking.  The parcel goes with the first byte. */
ssize_t parcel_send(struct parcel *, int socket, void *, size_t);

#endif
