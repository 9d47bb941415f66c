/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A pack on a CPU is a kernel group that holds the descriptors of several
 * instances.  They take their turns together, and one interrupt reads them all.
 * Its leader is a dummy event, so that any of them can join or leave while the
 * rest count on.
 */

#ifndef PMCD_SOURCE_PERF_PACK_H
#define PMCD_SOURCE_PERF_PACK_H

#include "source/perf/fd_group.h"

#define PACK_EVENTS_MAX 64

struct pack {
	int leader;
	int cpu;
	int cgroup_fd; /* or -1; it is not the pack's own */
	bool hardware;
	bool started;
	bool held; /* by a plan that is being carried out */
	unsigned instances;

	/* The last read. */
	uint64_t generation;
	enum read_result result;
	uint64_t enabled_ns, running_ns;

	unsigned nevents;
	struct packed_event {
		int fd;
		uint64_t id, value;
	} events[PACK_EVENTS_MAX];
};

/* Opens an empty pack on an instance's target, stopped and held, or fails. */
struct pack *pack_open(const struct instance *);

/* A pack is closed once it is empty and not held. */
void pack_release(struct pack *);

/*
 * The pack must not be empty.  When a first hardware event joins, the kernel
 * moves the leader to that event's PMU, and leaves it disabled.
 */
int pack_start(struct pack *);

/* Enters an instance's descriptors, which were opened under the leader. */
int pack_add(struct pack *, const int *fds, unsigned count);

/* Call this before closing them. */
void pack_remove(struct pack *, const int *fds, unsigned count);

/*
 * Adds the descriptors' values and the pack's times to the array.  The kernel
 * is asked once in a generation, or again after pack_expire().
 */
enum read_result pack_read(
    struct pack *, const int *fds, unsigned count, struct raw_count *);
void pack_expire(struct pack *);

#endif
