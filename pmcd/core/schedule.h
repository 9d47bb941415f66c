/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Decides which events are on the counters in each slice, a table ahead.
 * Counter time is divided equally between users, and each user's part between
 * their groups, with more for those that are hard to estimate.  A group's turns
 * are evenly spaced, but for a little jitter against periodic programs.
 */

#ifndef PMCD_CORE_SCHEDULE_H
#define PMCD_CORE_SCHEDULE_H

#include "core/place.h"

#define SCHEDULE_SLICES 96 /* in a table, which has room for a late daemon */
#define SCHEDULE_PERIOD 64 /* slices after which the next table is due */

/* Events that are counted together.  An event is an index into the codes. */
struct contender {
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

/* A user wants a group.  One that several want has time from each of them. */
struct wish {
	uint32_t user;
	unsigned group;
};

/* A slice: the placement's nth code is that of events[n]. */
struct seating {
	struct placement placement;
	uint16_t events[PLACE_MAX];
};

/* The arrays are the caller's. */
struct schedule {
	const struct code *const *codes;
	struct contender *groups;
	struct contender **queue; /* room for each group */
	unsigned ngroups;
	const struct wish *wishes; /* distinct, and sorted by user */
	unsigned nwishes;
	uint64_t seed;

	/* The scheduler's. */
	struct seating pinned;
	uint64_t useful;  /* the counters that any of the queue could use */
	unsigned waiting; /* groups in the queue */
	unsigned planned; /* slices of this table so far */
	bool rotates;	  /* else one slice holds all that can be counted */
};

/* Adds those events of a group that are not there yet, all or none. */
bool seating_add(struct seating *, const struct code *const *codes,
    const struct contender *);

/* Starts the first table, on the counters that an empty placement has. */
void schedule_begin(struct schedule *, const struct placement *);

/* Plans the table's next slice; there are SCHEDULE_SLICES if it rotates. */
void schedule_next(struct schedule *, struct seating *);

/* Starts another table, to take over from that slice of the last one. */
void schedule_resume(struct schedule *, unsigned slice);

#endif
