/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The region table is shared memory in which a program leaves the counts of its
 * regions for pmcctl stat.
 *
 * pmcctl creates it, and keeps it open while the command runs.  libpmcd looks
 * for it among the descriptors of the program's ancestors, so that the command
 * gets no extra variable or descriptor.  An entry has one writer, the thread
 * that took it, and is up to date after each call; so nothing is left to do at
 * exit, and a crash loses only the calls in progress.  The program can write
 * anything here, and pmcctl checks all that it reads.
 */

#ifndef PROTO_REGION_SHM_H
#define PROTO_REGION_SHM_H

#include "proto/value.h"

#define REGION_SHM_OWNER "pmcctl"	 /* the process's name */
#define REGION_SHM_NAME "pmcd-regions.1" /* the memory's name and version */

/* Where descriptors cannot be searched, shm_open(2) uses this, with a pid. */
#define REGION_SHM_PATH "/" REGION_SHM_NAME ".%d"
#define REGION_SHM_PATH_SIZE 32

#define REGION_SHM_ENTRIES 100000
#define REGION_SHM_NAME_SIZE 64

/* Column 0 is time in nanoseconds, and the events follow. */
#define REGION_SHM_COLUMNS (1 + PROTO_SELF_MAX)

/* These are sums over the calls that have ended, with the overhead left in. */
struct region_shm_cell {
	uint64_t inclusive, exclusive;
	uint64_t enabled_ns, running_ns; /* inclusive */
};

/* One thread's calls of a region, within one chain of others. */
struct region_shm_region {
	uint32_t parent; /* an earlier entry: a region, or else its thread */
	char name[REGION_SHM_NAME_SIZE];
	uint64_t begun, calls;	  /* a call counts when it ends */
	uint64_t unmatched_ends;  /* ends without a matching begin */
	uint64_t time_only_calls; /* calls for which only time was measured */
	uint64_t children;	  /* calls directly within the counted ones */
	uint64_t descendants;	  /* calls within them at any depth */
	struct region_shm_cell cells[REGION_SHM_COLUMNS];
};

struct region_shm_thread {
	int32_t tid;
	uint32_t nevents;
	uint32_t absent; /* a bit for each event that it cannot count */

	/* A call's least overhead in its own region, and in its parent. */
	uint64_t inner[REGION_SHM_COLUMNS], outer[REGION_SHM_COLUMNS];
	char failure[320]; /* why it has no events, or lost them */
};

enum region_shm_kind {
	REGION_SHM_BLANK,
	REGION_SHM_THREAD,
	REGION_SHM_REGION
};

struct region_shm_entry {
	uint32_t kind; /* stored last */
	union {
		struct region_shm_thread thread;
		struct region_shm_region region;
	};
};

struct region_shm_head {
	uint64_t taken;	   /* entries; may exceed REGION_SHM_ENTRIES */
	uint64_t lost;	   /* calls that had no entry */
	char address[128]; /* of the daemon */
	char events[3072]; /* empty for time alone */
};

struct region_shm {
	struct region_shm_head head;
	struct region_shm_entry entries[REGION_SHM_ENTRIES];
};

#endif
