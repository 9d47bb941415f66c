/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Decides which events are on the counters in each slice, a table ahead.
 * Counter time is divided equally between users, and each user's part between
 * their groups, with more for those that are hard to estimate and those that
 * the user has in focus.  A group's slices are evenly spaced, but for a little
 * jitter against periodic programs.
 */

#ifndef PMCD_CORE_SCHEDULE_H
#define PMCD_CORE_SCHEDULE_H

#include "core/place.h"

#define SCHEDULE_SLICES 96 /* per table, with slack for a late daemon */
#define SCHEDULE_PERIOD 64 /* slices after which the next table is due */

/* Events that are counted together.  An event is an index into the codes. */
struct sched_group {
	unsigned size;
	uint16_t events[GROUP_MAX];
	bool pinned;
	double noise; /* from estimate_noise(); may change between tables */

	/* The scheduler's. */
	bool starved;  /* it does not fit beside the pinned groups */
	unsigned cost; /* in general counters */
	double share;  /* of the slices */
	double due;
	double dues[SCHEDULE_SLICES]; /* as each slice of the table began */
};

/* A user's request for a group.  A shared group gets time from each user. */
struct sched_request {
	uint32_t user;
	unsigned group;
	double focus; /* 0, or its claim on the time that goes by focus */
};

/* The events of one slice: the placement's nth code is that of events[n]. */
struct assignment {
	struct placement placement;
	uint16_t events[PLACE_MAX];
};

/* The arrays are the caller's. */
struct schedule {
	const struct code *const *codes;
	struct sched_group *groups;
	struct sched_group **queue; /* room for each group */
	unsigned ngroups;
	struct sched_request *requests; /* distinct, and sorted by user */
	unsigned nrequests;
	uint64_t seed;

	/* The scheduler's. */
	struct assignment pinned;
	uint64_t useful;  /* the counters that any of the queue could use */
	unsigned waiting; /* groups in the queue */
	unsigned planned; /* slices of this table so far */
	bool rotates;	  /* false if one slice holds all that can count */
};

/* Adds those events of a group that are not there yet, all or none. */
bool assignment_add(struct assignment *, const struct code *const *codes,
    const struct sched_group *);

/* Starts the first table, on the counters that an empty placement has. */
void schedule_begin(struct schedule *, const struct placement *);

/* Plans the table's next slice; there are SCHEDULE_SLICES if it rotates. */
void schedule_next(struct schedule *, struct assignment *);

/* Starts a new table, to take over at the given slice of the last one. */
void schedule_resume(struct schedule *, unsigned slice);

#endif
