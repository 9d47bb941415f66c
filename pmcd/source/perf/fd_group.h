/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * An fd group is what perf_event_open(2) calls a group: one descriptor for each
 * member of an event group, on one CPU or thread, with the leader first.
 */

#ifndef PMCD_SOURCE_PERF_FD_GROUP_H
#define PMCD_SOURCE_PERF_FD_GROUP_H

#include "core/event_group.h"
#include "core/scale.h"
#include "os/linux/perf_call.h"

/* An fd group counts on a thread or on a CPU, or on both if it samples. */
struct location {
	pid_t tid;
	int cpu;	   /* -1 for any */
	int kind;	   /* the core type, which selects the members' codes */
	const int *leader; /* of a pack to open it in, or NULL */
	bool copy;	   /* it does not start at an exec */
};

/* Returns a number from the core PMU's folder in sysfs, or the fallback. */
long perf_core_number(const char *file, long fallback);

/* These two implement missing_pmu and obstacle of struct native. */
const char *perf_missing_pmu(void);
const char *perf_obstacle(const struct encoding *);

/* Returns the attributes that count an event on one core type. */
struct perf_event_attr perf_attr_of(const struct encoding *, int kind);

/* Turns the errno with which the kernel refused an event into a fault. */
void perf_explain_refusal(struct fault *, int error, const struct encoding *);

/* The kernel pins a group by its leader, so one pinned member pins them all. */
bool perf_is_pinned(const struct event_group *);

/*
 * Opens a descriptor for each member.  They are stopped, or in a pack run
 * whenever its leader does.  A failure leaves none open,
 * and errno as the kernel set it.
 */
int fd_group_open(
    int *fds, const struct event_group *, struct location, struct refusal *);
int fd_group_run(const int *fds, bool);

/* Closes count descriptors, which may belong to consecutive fd groups. */
void fd_group_close(const int *fds, const struct event_group *, unsigned count);

enum read_result {
	READ_OK,
	READ_EVICTED, /* it is pinned, and the kernel had no room for it */
	READ_FAILED
};

/* Adds each member's totals to its element of the array. */
enum read_result fd_group_read(
    const int *fds, const struct event_group *, struct raw_count *);

#endif
