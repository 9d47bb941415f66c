/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Patterns of cgroups.  Each part of one is a glob(7) pattern in which a
 * backslash is ordinary, as systemd's names hold them, or else is "**", which
 * stands for any number of parts.  A leading "!" makes it an exclusion.
 *
 * The paths here have no leading or trailing slash, and the root's is empty.
 */

#ifndef PMCD_CORE_CGROUP_PATTERN_H
#define PMCD_CORE_CGROUP_PATTERN_H

#include <stddef.h>
#include <stdint.h>

#include "base/fault.h"

#define CGROUP_PATHS_MAX 4096 /* patterns of all kinds in one list */
#define CGROUP_GLOBS_MAX 64   /* those that have wildcards or exclude */

struct cgroup_pattern {
	char *parent; /* the path up to the first part with a wildcard */
	char *parts;  /* that part and those after it, each ending in a NUL */
	unsigned nparts; /* 0 for a plain path */
	bool excludes;
};

/* A list starts zeroed, and must be freed even after a failure. */
struct cgroup_patterns {
	struct cgroup_pattern *items; /* the exclusions come first */
	size_t count, nexclusions, nglobs;
};

/* Whether the text is more than a plain path. */
bool cgroup_is_pattern(const char *);

/* Fails, with advice, for a path or pattern that is unlikely ever to match. */
int cgroup_pattern_check(const char *, struct fault *);

/* Adds a pattern, which is relative to the given cgroup unless that is NULL. */
int cgroup_patterns_add(
    struct cgroup_patterns *, const char *root, const char *, struct fault *);
void cgroup_patterns_free(struct cgroup_patterns *);

/* Whether an exclusion matches the path, or a cgroup above it. */
bool cgroup_patterns_exclude(const struct cgroup_patterns *, const char *path);

/*
 * A pattern is matched one name at a time, from its parent downwards.  The
 * state has a bit for each part that may come next, and is 0 once nothing
 * further down can match.
 */
uint64_t cgroup_pattern_begin(const struct cgroup_pattern *);
uint64_t cgroup_pattern_step(
    const struct cgroup_pattern *, uint64_t state, const char *name);

/* The bit that is set in the state once the whole pattern has matched. */
#define cgroup_pattern_end(pattern) (UINT64_C(1) << (pattern)->nparts)

#endif
