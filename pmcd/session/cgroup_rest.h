/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The rest of a pattern's parent is all that ran there and that no other row
 * has.  Its session counts the whole parent, and shows a remainder
 * (core/remainder.h) from which the members below are taken as they grow.
 */

#ifndef PMCD_SESSION_CGROUP_REST_H
#define PMCD_SESSION_CGROUP_REST_H

#include "session/cgroup_member.h"

/*
 * Starts to keep account of a member of any kind, from its present totals.  It
 * must be new or just reset.  Returns -1 if memory ran out.
 */
int cgroup_rest_enter(struct cgroup_member *);

/* Gives the rest whatever of a departing member no client has been shown. */
void cgroup_rest_leave(struct cgroup_set *, struct cgroup_member *);

/* Brings the set's running rests up to date, at most once a generation. */
void cgroup_rest_settle(struct cgroup_set *);

#endif
