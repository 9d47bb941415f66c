/* SPDX-License-Identifier: BSD-2-Clause */

/* The member "cgroup" of a target: a path, a pattern, or an array of them. */

#ifndef PMCD_SESSION_SPEC_CGROUP_H
#define PMCD_SESSION_SPEC_CGROUP_H

#include "session/spec.h"

/*
 * Fills in the spec's cgroup or its patterns.  Returns the member as it is in
 * the daemon's cgroup namespace.
 */
json_t *spec_cgroup(struct session_spec *, json_t *, struct fault *);

/* Only checks it, as that of a cgroup set. */
int spec_cgroup_check(const json_t *, struct fault *);

#endif
