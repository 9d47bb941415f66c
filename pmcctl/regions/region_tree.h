/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_REGIONS_REGION_TREE_H
#define PMCCTL_REGIONS_REGION_TREE_H

#include <sys/queue.h>

#include <stdio.h>

#include "pmcctl/base/hash_table.h"
#include "pmcctl/base/options.h"
#include "proto/region_shm.h"

#define REGION_DEPTH_MAX 64

/* The name of a row that belongs to a region starts with this. */
#define REGION_ROW_PREFIX "region:"

enum extent {
	EXTENT_INCLUSIVE,
	EXTENT_EXCLUSIVE,
	EXTENTS
};

struct region_cell {
	uint64_t value[EXTENTS];
	uint64_t overhead[EXTENTS]; /* the cost of measuring, taken off value */
	uint64_t enabled_ns, running_ns;
	uint64_t unread; /* calls in which the event was not read */
};

/* A region directly within one of the same name is merged with that. */
struct region {
	struct region *parent, *child, *last_child, *sibling;
	const char *name; /* cleaned */
	pid_t tid;	  /* 0 unless threads are kept apart */
	unsigned depth;	  /* from 1 */
	uint64_t threads, calls, unended, unmatched_ends;
	struct region_cell cells[REGION_SHM_COLUMNS];
};

/* Starts zeroed. */
struct regions {
	struct hash_table table; /* by parent, thread and name */
	struct region root;
	unsigned columns; /* 0 if no region was used */
	long runs;
	uint64_t
	    cost[REGION_SHM_COLUMNS]; /* of a call: the least of any thread's */
	uint64_t lost; /* calls that had no entry, or were too deep */
	bool damaged;
	char *failure; /* why some thread had no counters, or NULL */
};

/* Returns a region table (proto/region_shm.h) for the next command, or -1. */
int regions_open_shm(const struct options *);

/* The same, for a list of events.  If that is empty, regions are only timed. */
int regions_open_shm_for(const char *events);

/* Adds a run's region table to the regions, and closes it. */
void regions_read_shm(int region_shm, struct regions *, bool per_thread);

/*
 * Takes the run's last reading, whose first events are the regions' too.  Drops
 * any column that it lacks, and limits each clock to its region's elapsed time.
 */
void regions_match_events(struct regions *, const struct pmcd_reading *);

/* Returns the names from the outermost, as in "solve/fill", for free(3). */
char *region_path(const struct region *);

/* Returns the region of that name within another, and makes it if need be. */
struct region *regions_find(
    struct regions *, struct region *parent, const char *name, pid_t tid);

/* Returns the next region, parents first.  Start from the root. */
const struct region *regions_next(const struct region *);
void regions_clear(struct regions *);

/* Returns exact, partial or uncounted, and unless exact, the reason. */
enum pmcd_state region_state(const struct regions *, const struct region *,
    unsigned column, const char **reason);

#endif
