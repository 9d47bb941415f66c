/* SPDX-License-Identifier: BSD-2-Clause */

/* Control groups, each open only once, so that pointers can be compared. */

#ifndef PMCD_OS_CGROUP_H
#define PMCD_OS_CGROUP_H

#include <stddef.h>
#include <stdint.h>

#include "base/fault.h"

struct cgroup;

/* The path is relative to the root of cgroup2, and cannot lead out of it. */
struct cgroup *cgroup_open(const char *path, struct fault *);
void cgroup_close(struct cgroup *);
int cgroup_fd(const struct cgroup *);

/* Fails unless a path or pattern is well formed. */
int cgroup_check_path(const char *, struct fault *);

struct cgroup_matches {
	struct cgroup_match {
		char *path;
		uint64_t id; /* changes if the cgroup is created again */
	} * list;	     /* in the order of their paths */
	size_t count;
};

/*
 * Returns a descriptor that polls readable when the result of the last
 * cgroup_find() with it may be out of date.
 */
int cgroup_notifier(struct fault *);

int cgroup_find(
    const char *pattern, int notifier, struct cgroup_matches *, struct fault *);
void cgroup_matches_free(struct cgroup_matches *);

#endif
