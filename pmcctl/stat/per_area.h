/* SPDX-License-Identifier: BSD-2-Clause */

/* An area is the CPUs of a core, a die, a socket or a NUMA node. */

#ifndef PMCCTL_STAT_PER_AREA_H
#define PMCCTL_STAT_PER_AREA_H

#include "pmcctl/stat/parts.h"

/* Returns "core", "die", "socket" or "node", as the options ask, or NULL. */
const char *area_kind(const struct options *);

/* Returns how many CPUs are counted in an area of areas_open(). */
size_t area_size(const char *name);

/* Returns the spec of the session on the whole target. */
struct pmcd_spec *areas_whole_spec(const struct options *);

/*
 * Adds a part for each area, or for all CPUs if there are none; and within
 * that, for each run of events that have one cgroup.
 */
int areas_open(struct parts *, struct pmcd *);

#endif
