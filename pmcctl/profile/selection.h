/* SPDX-License-Identifier: BSD-2-Clause */

/* What a report is of, and a walk through the stacks that belong to it. */

#ifndef PMCCTL_PROFILE_SELECTION_H
#define PMCCTL_PROFILE_SELECTION_H

#include "pmcctl/profile/labels.h"

enum {
	CURRENT,
	BASE,
	PROFILES_MAX
};

enum relation {
	RELATION_NONE,
	RELATION_CALLERS, /* of each labelled profile's subject */
	RELATION_CALLEES
};

/* One event of a profile, and perhaps of another to compare it with. */
struct selection {
	struct labels labels;
	struct labelled_profile profiles[PROFILES_MAX];
	size_t nprofiles;
	enum relation relation;
};

/* A total cost includes callees, and a self cost does not. */
struct costs {
	struct cost self[PROFILES_MAX], total[PROFILES_MAX];
};

/* It starts zeroed but for all_events, and must be run to its end. */
struct stack_walk {
	bool all_events; /* rather than the selected one */
	const struct labelled_profile *labelled;
	size_t which; /* CURRENT or BASE */
	uint32_t id;  /* of the next stack in that profile */
	uint32_t event, task;
	struct cost cost;
	uint32_t *frames; /* the outermost first, with the inlined ones */
	size_t depth, capacity;
	size_t self; /* the index of the frame that tables give the self cost */
};

/* Advances to the next stack, if there is one. */
bool selection_next_stack(const struct selection *, struct stack_walk *);

/* Returns a cost in percent of the event's total in one of the profiles. */
double selection_share(const struct selection *, int which, struct cost);

#endif
