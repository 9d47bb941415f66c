/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_PROFILE_SUMMARY_H
#define PMCCTL_PROFILE_SUMMARY_H

#include "pmcctl/profile/labels.h"

enum {
	CURRENT,
	BASE,
	PROFILES_MAX
};

/* One event of a profile, and perhaps of another to compare it with. */
struct selection {
	struct labels labels;
	struct labelled_profile profiles[PROFILES_MAX];
	size_t nprofiles;
};

/* A total cost includes callees, and a self cost does not. */
struct costs {
	struct cost self[PROFILES_MAX], total[PROFILES_MAX];
};

struct rank {
	uint32_t task, frame; /* labels */
	struct costs costs;   /* a recursive call adds to the total once */
};

/* Returns rows for free(3), ordered by cost or, with a base, by change. */
struct rank *summary_rank(
    const struct selection *, bool by_total, size_t *count);

struct node {
	uint32_t label;	  /* NO_ID for the root */
	const char *text; /* the label's */
	struct costs costs;
	struct node *parent, *child, *sibling;
};

/*
 * Returns the root of the call tree, whose nodes are kept in the table.  Tasks
 * with a label are its first level.  Siblings are in order of cost, or of text.
 */
struct node *summary_tree(
    const struct selection *, struct hash_table *, bool by_cost);

/* The next node with parents first, or NULL.  Keeps the depth up to date. */
const struct node *node_next(const struct node *, bool descend, int *depth);

/* Returns a cost in percent of the event's total in one of the profiles. */
double selection_share(const struct selection *, int which, struct cost);

#endif
