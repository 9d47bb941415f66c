/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds the cgroups that match some patterns, and says when to look again. */

#ifndef PMCD_OS_CGROUP_SEARCH_H
#define PMCD_OS_CGROUP_SEARCH_H

#include "core/cgroup_pattern.h"

struct cgroup_search;
struct event_base;

/* The callback is told when the last result may be out of date. */
struct cgroup_search *cgroup_search_open(
    struct event_base *, void (*changed)(void *), void *arg, struct fault *);
void cgroup_search_close(struct cgroup_search *);

/* The inode number changes when a cgroup is made again. */
typedef int cgroup_visitor(
    void *arg, const char *path, uint64_t inode, struct fault *);

/*
 * Visits each cgroup that is not excluded, once for each pattern with wildcards
 * that it matches.  The search stops if a visit fails.
 */
int cgroup_search_run(struct cgroup_search *, const struct cgroup_patterns *,
    cgroup_visitor *, void *arg, struct fault *);

#endif
