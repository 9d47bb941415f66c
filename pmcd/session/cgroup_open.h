/* SPDX-License-Identifier: BSD-2-Clause */

/* The session of one member of a cgroup set, and its file in state-dir. */

#ifndef PMCD_SESSION_CGROUP_OPEN_H
#define PMCD_SESSION_CGROUP_OPEN_H

#include "session/cgroup_member.h"

/*
 * Gives the set's members the totals that the last daemon saved, and adds a
 * match for each saved path that has no member.
 */
void cgroup_claim_saved(struct cgroup_set *);

/* Release 0.1.0 saved a cgroup's totals by its inode number. */
void cgroup_claim_by_inode(
    const struct cgroup_set *, struct cgroup_member *, uint64_t inode);

/* Opens the member's session, and starts it if the set is running. */
int cgroup_member_open(
    struct cgroup_set *, struct cgroup_member *, struct fault *);

#endif
