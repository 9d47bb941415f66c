/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Opens cgroups and follows their paths.  Each path is open once, so two
 * pointers to the same one are equal.
 */

#ifndef PMCD_OS_CGROUP_H
#define PMCD_OS_CGROUP_H

#include <stddef.h>
#include <stdint.h>

#include "base/fault.h"

struct cgroup;
struct event_base;

/* The callback is told when a cgroup's path has come to mean something else. */
void cgroup_init(struct event_base *, void (*changed)(struct cgroup *));

/* Sets a second such callback, which is told after the first. */
void cgroup_observe(void (*changed)(struct cgroup *));

/*
 * The path is relative to the root of cgroup2, and cannot lead out of it.  The
 * cgroup has to exist now only if that is required.
 */
struct cgroup *cgroup_open(const char *path, bool required, struct fault *);
void cgroup_close(struct cgroup *);

struct cgroup_status {
	int fd;		 /* -1 while there is no such cgroup */
	uint64_t life;	 /* changes whenever it is made or removed */
	uint64_t missed; /* grows when one may have come and gone unseen */
};

/* Is as of the last cgroup_poll(). */
struct cgroup_status cgroup_status(const struct cgroup *);

/* Catches up with what has been made and removed, and calls the callback. */
void cgroup_poll(void);

/* Whether nothing has ever run in the cgroup that now has the path. */
bool cgroup_is_unused(const struct cgroup *);

/* Fails unless a path or pattern is well formed. */
int cgroup_check_path(const char *, struct fault *);

#endif
