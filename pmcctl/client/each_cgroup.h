/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_CLIENT_EACH_CGROUP_H
#define PMCCTL_CLIENT_EACH_CGROUP_H

#include "pmcd.h"

/*
 * Adds the cgroups of a list that is written as for perf's --for-each-cgroup:
 * paths, or regular expressions that are matched now.  Dies if none matches.
 */
void each_cgroup_add(struct pmcd_spec *, const char *list);

#endif
