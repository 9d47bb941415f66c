/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Checks that a perf instance is really counting.  The kernel gives no sign
 * when an event stops because its CPU went offline, its cgroup was removed, or
 * it was throttled.
 */

#ifndef PMCD_SOURCE_PERF_EVIDENCE_H
#define PMCD_SOURCE_PERF_EVIDENCE_H

#include "source/perf/instance.h"

/*
 * Follows a read, in which the enabled time grew by so much.  It breaks or
 * confirms the instance's coverage, and reopens descriptors that have died.
 */
void perf_evidence_check(
    struct perf_instance *, enum read_result, uint64_t grown_ns);

/* These reopen the source's instances at once, so that little is missed. */
void perf_evidence_cgroup_changed(const struct source *, struct cgroup *);
void perf_evidence_cpus_online(const struct source *, const struct cpus *);

#endif
