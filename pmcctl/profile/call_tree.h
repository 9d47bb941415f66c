/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A walk through the call tree of a selection, parents first.  Tasks with a
 * label are the first level below the root.  With a relation the subject comes
 * next, and then its callees inwards or its callers outwards.
 */

#ifndef PMCCTL_PROFILE_CALL_TREE_H
#define PMCCTL_PROFILE_CALL_TREE_H

#include "pmcctl/profile/selection.h"

enum {
	TREE_BY_COST = 1 << 0,	 /* siblings are otherwise in order of text */
	TREE_ALL_EVENTS = 1 << 1 /* it has the stacks of every event */
};

/* Its numbers are of the selected event. */
struct node {
	uint32_t label; /* NO_ID for the root */
	const char *text;
	size_t depth; /* 0 for the root */
	bool inlined; /* in all of its stacks */
	struct costs costs;
	uint64_t off_cpu;    /* the part of its total weight that is waiting */
	uint64_t left;	     /* the weight to its left, in a flame graph */
	size_t first, count; /* its stacks, in the tree's own array */
};

struct call_tree *tree_open(const struct selection *, unsigned flags);
void tree_close(struct call_tree *);

/* Starts a walk, and returns the root.  A node lasts until the next call. */
const struct node *tree_root(struct call_tree *);

/* Returns the next node, or NULL.  Unless it descends, it skips the children.
 */
const struct node *tree_next(struct call_tree *, bool descend);

/* With TREE_ALL_EVENTS, returns the latest node's costs in any event. */
struct costs tree_costs(const struct call_tree *, uint32_t event);

#endif
