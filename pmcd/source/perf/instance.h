/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The perf source's state for one instance.  An instance on a CPU has one fd
 * group.  An instance on tasks has one for each thread and core type, or, if it
 * samples, one for each thread and CPU.
 */

#ifndef PMCD_SOURCE_PERF_INSTANCE_H
#define PMCD_SOURCE_PERF_INSTANCE_H

#include "source/perf/fd_group.h"

struct perf_member {
	struct raw_count carried; /* from descriptors that have been replaced */
	struct scale scale;
	struct count count;
};

struct perf_instance {
	LIST_ENTRY(perf_instance) link; /* in the list of hardware instances */
	struct instance *instance;
	int *fds;
	unsigned nfd_groups;
	unsigned kinds;	 /* how many core types it counts on */
	unsigned copies; /* fd groups for each thread */
	bool running;
	bool start_failed;
	bool read_failed;
	bool steady;		/* it was not multiplexed in the last span */
	uint64_t generation;	/* of the last read */
	uint64_t read_at;	/* 0 unless it has run since the last read */
	uint64_t other_core_ns; /* time on a core type that it lacks */
	uint32_t tracker_gaps;	/* the tracker's gaps, as last seen */
	struct perf_member members[];
};

/* Whether the kernel may make its events wait for a counter. */
bool perf_on_hardware(const struct event_group *);

/* Opens all the fd groups, stopped.  Close the instance even if this fails. */
int perf_instance_open(struct perf_instance *, struct refusal *);
void perf_instance_close(struct perf_instance *);

/* Returns one of an instance's fd groups, or NULL past the last. */
const int *perf_instance_fds(const struct instance *, unsigned index);

/* Opens one fd group, with the codes for the core type of the given CPU. */
int perf_instance_open_cpu(
    int *fds, const struct instance *, struct location, struct refusal *);

#endif
