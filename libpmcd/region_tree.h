/* SPDX-License-Identifier: BSD-2-Clause */

/* One thread's regions: a tree with a node for each chain of names. */

#ifndef LIBPMCD_REGION_TREE_H
#define LIBPMCD_REGION_TREE_H

struct region_tree;

/* Returns NULL if memory ran out. */
struct region_tree *libpmcd_tree_new(void);

/*
 * Starts measuring the calling thread.  For calibration, trial must run one
 * region within another, as the program would.  After a fork, pass the parent's
 * tree, whose open regions then carry on uncounted.
 */
void libpmcd_tree_start(struct region_tree *, void (*trial)(void),
    const struct region_tree *inherited);

void libpmcd_tree_free(struct region_tree *);
/* Closes the thread's events.  From then on the tree measures time alone. */
void libpmcd_tree_close_events(struct region_tree *);

void libpmcd_tree_begin(struct region_tree *, const char *name);
void libpmcd_tree_end(struct region_tree *, const char *name);

#endif
