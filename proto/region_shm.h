/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The board: memory in which a program leaves its regions for pmcctl stat.
 *
 * pmcctl makes it, and keeps it open while the command runs.  libpmcd looks for
 * it among the descriptors of the program's ancestors, so that the command gets
 * neither a variable nor a descriptor that it would not have had.  A card has
 * one writer, the thread that took it, and is up to date after each call; so
 * nothing is left to do at exit, and a crash loses only the calls in progress.
 * The program can write anything here, and pmcctl checks all that it reads.
 */

#ifndef PROTO_REGION_SHM_H
#define PROTO_REGION_SHM_H

#include "proto/value.h"

#define REGION_SHM_OWNER "pmcctl" /* the name of the process, */
#define REGION_SHM_NAME \
	"pmcd-regions.1" /* and of the memory, with its version */

/* Where descriptors cannot be searched, its name for shm_open(2), by owner. */
#define REGION_SHM_PATH "/" REGION_SHM_NAME ".%d"
#define REGION_SHM_PATH_SIZE 32

#define REGION_SHM_ENTRIES 100000
#define REGION_SHM_NAME_SIZE 64

/* Column 0 is time in nanoseconds, and the events follow. */
#define REGION_SHM_COLUMNS (1 + PROTO_SELF_MAX)

/* Sums over the calls that have ended, with the probes' cost left in. */
struct region_shm_cell {
	uint64_t inclusive, exclusive;
	uint64_t enabled_ns, running_ns; /* inclusive */
};

/* One thread's calls of a region, within one chain of others. */
struct region_shm_region {
	uint32_t parent; /* an earlier card: a region, or else its thread */
	char name[REGION_SHM_NAME_SIZE];
	uint64_t begun, calls; /* a call counts when it ends */
	uint64_t unbegun;      /* ends that found it not open */
	uint64_t blind;	       /* calls that had time alone */
	uint64_t children;     /* calls directly within those counted, */
	uint64_t descendants;  /* and at any depth */
	struct region_shm_cell cells[REGION_SHM_COLUMNS];
};

struct region_shm_thread {
	int32_t tid;
	uint32_t nevents;
	uint32_t absent; /* a bit for each event that it cannot count */

	/* The least that a call added to its region, and to one round it. */
	uint64_t inner[REGION_SHM_COLUMNS], outer[REGION_SHM_COLUMNS];
	char failure[320]; /* why it has no counters, or lost them */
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
	uint64_t taken;	   /* cards; it may pass REGION_SHM_ENTRIES */
	uint64_t lost;	   /* calls that had no card */
	char address[128]; /* of the daemon */
	char events[3072]; /* empty for time alone */
};

struct region_shm {
	struct region_shm_head head;
	struct region_shm_entry entries[REGION_SHM_ENTRIES];
};

#endif
