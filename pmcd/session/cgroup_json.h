/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes what a reading says about the cgroups of a set. */

#ifndef PMCD_SESSION_CGROUP_JSON_H
#define PMCD_SESSION_CGROUP_JSON_H

#include "session/cgroup_member.h"
#include "session/reading.h"

/* Writes the fields that say whose a row is. */
void cgroup_write_identity(
    struct buf *, const struct cgroup_member *, const struct reading *);

/* Writes the member's element of the list of cgroups. */
void cgroup_write_entry(
    struct buf *, struct cgroup_member *, const struct reading *);

/* Writes the object "cgroups", and moves those elements into it. */
void cgroup_write_summary(struct buf *, struct cgroup_set *, struct buf *list);

#endif
