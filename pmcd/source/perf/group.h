/* SPDX-License-Identifier: BSD-2-Clause */

/* The descriptors of one group of events on one CPU or thread. */

#ifndef PMCD_SOURCE_PERF_GROUP_H
#define PMCD_SOURCE_PERF_GROUP_H

#include "core/event_group.h"
#include "core/scale.h"
#include "source/perf/syscall.h"

/* Where a group counts: on a thread, a CPU, or if it samples, on both. */
struct site {
	pid_t tid;
	int cpu;  /* -1 for any */
	int kind; /* of core, which picks the members' codes */
};

/* A number from a file of the core PMU's in sysfs, or the fallback. */
long perf_core_number(const char *file, long fallback);

/* An event on one kind of core, and what it means if the kernel refuses it. */
struct perf_event_attr perf_group_describe(const struct encoding *, int kind);
void perf_group_explain(struct fault *, int error, const struct encoding *);

/* The kernel pins a group by its leader, so one pinned member pins them all. */
bool perf_group_is_pinned(const struct event_group *);

/*
 * Opens a descriptor for each member, stopped.  A failure leaves none open,
 * and errno as the kernel set it.
 */
int perf_group_open(
    int *fds, const struct event_group *, struct site, struct refusal *);
void perf_group_close(
    const int *fds, const struct event_group *, unsigned count);
int perf_group_run(const int *fds, bool);

enum group_read {
	GROUP_READ,
	GROUP_EVICTED, /* it is pinned, and the kernel had no room for it */
	GROUP_BROKEN
};

/* Adds each member's totals to its sample. */
enum group_read perf_group_read(
    const int *fds, const struct event_group *, struct raw_count *);

#endif
