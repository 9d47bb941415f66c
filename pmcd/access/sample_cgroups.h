/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Works out the cgroup of each sample, and its path for one client.
 *
 * perf's samples have their cgroup's id, which needs only a path.  The module's
 * have none, so they get the cgroup in which their thread was last seen.  Both
 * learn from /proc: at each exec, so as to catch a short job while it lives,
 * and at a sample whose cgroup is in doubt.
 */

#ifndef PMCD_ACCESS_SAMPLE_CGROUPS_H
#define PMCD_ACCESS_SAMPLE_CGROUPS_H

#include "core/record.h"
#include "os/peer.h"

struct sample_cgroups;

/* Where one thread was last seen.  It starts zeroed. */
struct cgroup_sighting {
	uint64_t id; /* 0 if that is not known */
	uint64_t time_ns;
};

/* Returns NULL if the peer can be told of no cgroup. */
struct sample_cgroups *sample_cgroups_new(const struct peer *);
void sample_cgroups_free(struct sample_cgroups *); /* takes NULL */

/* Looks where a thread is now.  If it has gone, the earlier cgroup stands. */
void sample_cgroups_look(struct sample_cgroups *, struct cgroup_sighting *,
    struct task, uint64_t now);

/*
 * Returns the id of a sample's cgroup, and gives its path in the peer's cgroup
 * namespace.  They are 0 and "" if it is not known, or is outside that.  The
 * path lasts until the next call.
 */
uint64_t sample_cgroups_find(struct sample_cgroups *, struct cgroup_sighting *,
    const struct record *sample, uint64_t now, const char **path);

#endif
