/* SPDX-License-Identifier: BSD-2-Clause */

/* Descriptors through which a thread reads its own counts. */

#ifndef PMCD_SOURCE_GRANT_H
#define PMCD_SOURCE_GRANT_H

#include "core/session.h"
#include "proto/value.h"

/* A grant covers rows of a session that one read(2) of fds[0] returns. */
struct grant {
	const char *kind; /* as on the wire */
	bool rdpmc;
	unsigned nrows, nfds;
	unsigned rows[PROTO_SELF_MAX];
	int fds[PROTO_SELF_MAX];
};

/* A row is in at most one grant for each core type. */
struct grants {
	uint64_t limit; /* on the user's irrevocable descriptors */
	unsigned count;
	struct grant list[CORE_TYPES_MAX * PROTO_SELF_MAX];
};

/* Each adds the grants that it can, whose fds last as long as the session. */
void grant_perf(
    struct grants *, const struct session *, const struct group_ref *);
void grant_view(struct grants *, const struct session *);

#endif
