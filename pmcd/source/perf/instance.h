/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A lane is a group of descriptors on its CPU, or one for each thread and kind
 * of core; to sample, one for each thread and CPU.
 */

#ifndef PMCD_SOURCE_PERF_INSTANCE_H
#define PMCD_SOURCE_PERF_INSTANCE_H

#include "source/perf/group.h"

struct perf_member {
	struct raw_count carried; /* from descriptors that have been replaced */
	struct scale scale;
	struct count tally;
};

struct perf_instance {
	LIST_ENTRY(perf_instance) link; /* among those on hardware */
	struct instance *instance;
	int *fds;
	unsigned ngroups;
	unsigned kinds;
	unsigned copies; /* groups for each thread */
	bool running;
	bool stuck;	       /* the kernel did not start it */
	bool stale;	       /* the last read failed */
	bool settled;	       /* a whole span has passed without rotation */
	uint64_t generation;   /* of the last read */
	uint64_t read_at;      /* if it has been running since */
	uint64_t elsewhere_ns; /* that tasks ran and their one kind did not */
	uint32_t task_gaps;    /* the watch's, as last seen */
	struct perf_member members[];
};

/* Whether the kernel may make its events wait for a counter. */
bool perf_on_hardware(const struct event_group *);

/* Opens all of a lane's groups, stopped.  Close it even if this fails. */
int perf_instance_open(struct perf_instance *, struct refusal *);
void perf_instance_close(struct perf_instance *);

/* The descriptors of one of a lane's groups, or NULL past the last. */
const int *perf_instance_group(const struct instance *, unsigned index);

/* Opens one group, with the codes for the kind of core that the site has. */
int perf_instance_open_cpu(
    int *fds, const struct instance *, struct site, struct refusal *);

#endif
