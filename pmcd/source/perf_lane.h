/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A lane is a group of descriptors on its CPU, or one for each thread and kind
 * of core; to sample, one for each thread and CPU.
 */

#ifndef PMCD_SOURCE_PERF_LANE_H
#define PMCD_SOURCE_PERF_LANE_H

#include "source/perf_group.h"

struct perf_member {
	struct sample carried; /* from descriptors that have been replaced */
	struct scale scale;
	struct tally tally;
};

struct perf_lane {
	LIST_ENTRY(perf_lane) link; /* among those on hardware */
	struct lane *lane;
	int *fds;
	unsigned ngroups;
	unsigned kinds;
	unsigned copies; /* groups for each thread */
	bool running;
	bool stuck;	       /* the kernel did not start it */
	bool stale;	       /* the last read failed */
	bool settled;	       /* a whole span has passed without rotation */
	uint64_t round;	       /* of the last read */
	uint64_t read_at;      /* if it has been running since */
	uint64_t elsewhere_ns; /* that tasks ran and their one kind did not */
	uint32_t task_gaps;    /* the watch's, as last seen */
	struct perf_member members[];
};

/* Whether the kernel may make its events wait for a counter. */
bool perf_on_hardware(const struct counter *);

/* Opens all of a lane's groups, stopped.  Close it even if this fails. */
int perf_lane_open(struct perf_lane *, struct refusal *);
void perf_lane_close(struct perf_lane *);

/* The descriptors of one of a lane's groups, or NULL past the last. */
const int *perf_lane_group(const struct lane *, unsigned index);

/* Opens one group, with the codes for the kind of core that the site has. */
int perf_lane_open_cpu(
    int *fds, const struct lane *, struct site, struct refusal *);

#endif
