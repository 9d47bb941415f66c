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

#ifndef PROTO_BOARD_H
#define PROTO_BOARD_H

#include "proto/value.h"

#define BOARD_OWNER "pmcctl"	    /* the name of the process, */
#define BOARD_NAME "pmcd-regions.1" /* and of the memory, with its version */

/* Where descriptors cannot be searched, its name for shm_open(2), by owner. */
#define BOARD_PATH "/" BOARD_NAME ".%d"
#define BOARD_PATH_SIZE 32

#define BOARD_CARDS 100000
#define BOARD_NAME_SIZE 64

/* Column 0 is time in nanoseconds, and the events follow. */
#define BOARD_COLUMNS (1 + PROTO_SELF_MAX)

/* Sums over the calls that have ended, with the probes' cost left in. */
struct board_cell {
	uint64_t inclusive, exclusive;
	uint64_t enabled_ns, running_ns; /* inclusive */
};

/* One thread's calls of a region, within one chain of others. */
struct board_region {
	uint32_t parent; /* an earlier card: a region, or else its thread */
	char name[BOARD_NAME_SIZE];
	uint64_t begun, calls; /* a call counts when it ends */
	uint64_t unbegun;      /* ends that found it not open */
	uint64_t blind;	       /* calls that had time alone */
	uint64_t children;     /* calls directly within those counted, */
	uint64_t descendants;  /* and at any depth */
	struct board_cell cells[BOARD_COLUMNS];
};

struct board_thread {
	int32_t tid;
	uint32_t nevents;
	uint32_t absent; /* a bit for each event that it cannot count */

	/* The least that a call added to its region, and to one round it. */
	uint64_t inner[BOARD_COLUMNS], outer[BOARD_COLUMNS];
	char failure[320]; /* why it has no counters, or lost them */
};

enum board_kind {
	BOARD_BLANK,
	BOARD_THREAD,
	BOARD_REGION
};

struct board_card {
	uint32_t kind; /* stored last */
	union {
		struct board_thread thread;
		struct board_region region;
	};
};

struct board_head {
	uint64_t taken;	   /* cards; it may pass BOARD_CARDS */
	uint64_t lost;	   /* calls that had no card */
	char address[128]; /* of the daemon */
	char events[3072]; /* empty for time alone */
};

struct board {
	struct board_head head;
	struct board_card cards[BOARD_CARDS];
};

#endif
