/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Measures one thread's regions, and adds each call to the region table.  A
 * begin reads the counts last and an end reads them first, so that the overhead
 * within a region is constant, and can be measured and subtracted.
 */

#include <sys/param.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libpmcd/implicit_conn.h"
#include "libpmcd/os.h"
#include "libpmcd/region_shm.h"
#include "libpmcd/region_tree.h"
#include "proto/clock.h"

#define TRIALS 16
#define UNNAMED "(unnamed)"

struct node {
	struct node *parent, *sibling;
	struct node *child; /* the most recently begun comes first */
	struct region_shm_region *entry; /* NULL if the table was full */
	uint32_t index;
	bool inherited; /* it was begun before a fork */
	char name[REGION_SHM_NAME_SIZE];

	/* These describe the call in progress. */
	uint64_t children, descendants;
	uint64_t inner[REGION_SHM_COLUMNS];
	struct pmcd_total start[REGION_SHM_COLUMNS];
	struct pmcd_total
	    overhead[REGION_SHM_COLUMNS]; /* the tree's, at first */
};

struct region_tree {
	struct region_shm_thread *thread;
	struct pmcd_self *self;
	unsigned columns; /* 1 if there are no events to read */
	struct node root, *open;
	bool calibrating; /* the calls stay out of the table */
	struct pmcd_total overhead[REGION_SHM_COLUMNS]; /* of adding nodes */
};

void
libpmcd_tree_close_events(struct region_tree *tree)
{
	pmcd_self_close(tree->self);
	tree->self = NULL;
	tree->columns = 1;
}

/* Gives the events up, and puts the thread's last error in its entry. */
static void
fail_events(struct region_tree *tree)
{
	snprintf(tree->thread->failure, sizeof(tree->thread->failure), "%s",
	    pmcd_error_message());
	libpmcd_tree_close_events(tree);
}

static void
open_events(struct region_tree *tree)
{
	const struct region_shm_head *settings = libpmcd_shm_settings();
	struct region_shm_thread *thread = tree->thread;

	if (settings->events[0] == '\0')
		return;
	tree->self = libpmcd_implicit_open(settings->address, settings->events);
	if (tree->self == NULL) {
		fail_events(tree);
		return;
	}
	thread->nevents = (uint32_t)pmcd_self_size(tree->self);
	for (uint32_t i = 0; i < thread->nevents; i++)
		if (pmcd_self_path(tree->self, i) == PMCD_PATH_NONE)
			thread->absent |= 1U << i;
	tree->columns += thread->nevents;
}

static void
read_time(struct pmcd_total *totals)
{
	totals[0] =
	    (struct pmcd_total){ .count = proto_clock_ns(CLOCK_MONOTONIC) };
}

static void
read_events(struct region_tree *tree, struct pmcd_total *totals)
{
	if (tree->columns > 1 && pmcd_self_read(tree->self, totals + 1) == -1)
		fail_events(tree);
}

/* Adds to - from, in wrapping arithmetic. */
static void
add_growth(struct pmcd_total *sum, const struct pmcd_total *from,
    const struct pmcd_total *to)
{
	sum->count += to->count - from->count;
	sum->enabled_ns += to->enabled_ns - from->enabled_ns;
	sum->running_ns += to->running_ns - from->running_ns;
}

static struct node *
add_node(struct region_tree *tree, const char *name)
{
	struct node *node = malloc(sizeof(*node)), *parent = tree->open;
	struct region_shm_entry *entry;

	if (node == NULL)
		return (NULL);
	*node = (struct node){ .parent = parent, .sibling = parent->child };
	memcpy(node->name, name, strnlen(name, sizeof(node->name) - 1));
	parent->child = node;
	if (tree->calibrating ||
	    (entry = libpmcd_shm_new_entry(&node->index)) == NULL)
		return (node);
	entry->region = (struct region_shm_region){ .parent = parent->index };
	memcpy(entry->region.name, node->name, sizeof(node->name));
	libpmcd_shm_publish(entry, REGION_SHM_REGION);
	node->entry = &entry->region;
	return (node);
}

/* A new node takes page faults, which the open regions must not see. */
static struct node *
add_node_unmeasured(struct region_tree *tree, const char *name)
{
	struct pmcd_total before[REGION_SHM_COLUMNS], after[REGION_SHM_COLUMNS];
	struct node *node;

	read_time(before);
	read_events(tree, before);
	node = add_node(tree, name);
	read_events(tree, after);
	read_time(after);
	for (unsigned c = 0; c < tree->columns; c++)
		add_growth(&tree->overhead[c], &before[c], &after[c]);
	return (node);
}

static bool
is_named(const struct node *node, const char *name)
{
	return (strncmp(node->name, name, sizeof(node->name) - 1) == 0);
}

static struct node *
find_child(struct region_tree *tree, const char *name)
{
	struct node *parent = tree->open, *node;

	for (struct node **link = &parent->child; (node = *link) != NULL;
	     link = &node->sibling) {
		if (!is_named(node, name))
			continue;
		*link = node->sibling;
		node->sibling = parent->child;
		parent->child = node;
		return (node);
	}
	return (add_node_unmeasured(tree, name));
}

void
libpmcd_tree_begin(struct region_tree *tree, const char *name)
{
	struct node *node = find_child(tree, name != NULL ? name : UNNAMED);

	if (node == NULL) {
		libpmcd_shm_count_lost();
		return;
	}
	if (node->entry != NULL)
		node->entry->begun++;
	node->inherited = false;
	node->children = node->descendants = 0;
	for (unsigned c = 0; c < tree->columns; c++) {
		node->inner[c] = 0;
		node->overhead[c] = tree->overhead[c];
	}
	tree->open = node;
	read_events(tree, node->start);
	read_time(node->start);
}

/* Closes the innermost region, and adds what its call used to its entry. */
static void
finish_call(struct region_tree *tree, const struct pmcd_total *now)
{
	struct node *node = tree->open, *parent = node->parent;
	struct region_shm_region *entry = node->entry;

	for (unsigned c = 0; c < tree->columns; c++) {
		struct pmcd_total used = { 0 };

		add_growth(&used, &node->start[c], &now[c]);
		add_growth(&used, &tree->overhead[c], &node->overhead[c]);
		parent->inner[c] += used.count;
		if (entry == NULL)
			continue;
		entry->cells[c].inclusive += used.count;
		entry->cells[c].exclusive += used.count - node->inner[c];
		entry->cells[c].enabled_ns += used.enabled_ns;
		entry->cells[c].running_ns += used.running_ns;
	}
	parent->children++;
	parent->descendants += 1 + node->descendants;
	tree->open = parent;
	if (entry != NULL) {
		entry->children += node->children;
		entry->descendants += node->descendants;
		entry->time_only_calls += tree->columns == 1;
		entry->calls++;
	} else if (!tree->calibrating) {
		libpmcd_shm_count_lost();
	}
}

/* Closes the innermost region uncounted, and gives its parent its children. */
static void
discard_call(struct region_tree *tree)
{
	struct node *node = tree->open, *parent = node->parent;

	for (unsigned c = 0; c < tree->columns; c++)
		parent->inner[c] += node->inner[c];
	parent->children += node->children;
	parent->descendants += node->descendants;
	tree->open = parent;
}

void
libpmcd_tree_end(struct region_tree *tree, const char *name)
{
	struct pmcd_total now[REGION_SHM_COLUMNS];
	struct node *node = tree->open;

	read_time(now);
	read_events(tree, now);
	while (node != &tree->root && name != NULL && !is_named(node, name))
		node = node->parent;
	if (node == &tree->root) {
		node = find_child(tree, name != NULL ? name : UNNAMED);
		if (node != NULL && node->entry != NULL)
			node->entry->unmatched_ends++;
		return;
	}
	while (tree->open != node)
		discard_call(tree);
	if (node->inherited)
		discard_call(tree);
	else
		finish_call(tree, now);
}

/* This does not recurse, as the tree may be as deep as the program's stack. */
static void
free_children(struct node *root)
{
	for (struct node *node = root; node != root || node->child != NULL;) {
		struct node *parent = node->parent;

		if (node->child != NULL) {
			node = node->child;
			continue;
		}
		parent->child = node->sibling;
		free(node);
		node = parent;
	}
}

/* Noise only adds, so the minimum of some trials is a call's fixed cost. */
static void
calibrate(struct region_tree *tree, void (*trial)(void))
{
	struct region_shm_thread *thread = tree->thread;
	uint64_t inner[REGION_SHM_COLUMNS], both[REGION_SHM_COLUMNS];

	memset(inner, 0xff, sizeof(inner));
	memset(both, 0xff, sizeof(both));
	tree->calibrating = true;
	for (int i = 0; i < TRIALS; i++) {
		memset(tree->root.inner, 0, sizeof(tree->root.inner));
		trial();
		for (unsigned c = 0;
		     tree->root.child != NULL && c < REGION_SHM_COLUMNS; c++) {
			inner[c] = MIN(inner[c], tree->root.child->inner[c]);
			both[c] = MIN(both[c], tree->root.inner[c]);
		}
	}
	for (unsigned c = 0; tree->root.child != NULL && c < tree->columns;
	     c++) {
		thread->inner[c] = inner[c];
		thread->outer[c] =
		    both[c] / 2 > inner[c] ? both[c] - inner[c] : inner[c];
	}
	free_children(&tree->root);
	tree->calibrating = false;
}

static void
inherit(struct region_tree *tree, const struct region_tree *old)
{
	for (const struct node *node = &old->root; node != old->open;) {
		struct node *copy;

		node = node->child;
		if ((copy = add_node(tree, node->name)) == NULL)
			return;
		copy->inherited = true;
		tree->open = copy;
	}
}

struct region_tree *
libpmcd_tree_new(void)
{
	struct region_tree *tree = calloc(1, sizeof(*tree));

	if (tree == NULL)
		return (NULL);
	tree->open = &tree->root;
	tree->columns = 1;
	return (tree);
}

void
libpmcd_tree_start(struct region_tree *tree, void (*trial)(void),
    const struct region_tree *inherited)
{
	struct region_shm_entry *entry =
	    libpmcd_shm_new_entry(&tree->root.index);

	if (entry != NULL) {
		tree->thread = &entry->thread;
		tree->thread->tid = libpmcd_os_thread();
		open_events(tree);
		calibrate(tree, trial);
		libpmcd_shm_publish(entry, REGION_SHM_THREAD);
	}
	if (inherited != NULL)
		inherit(tree, inherited);
}

void
libpmcd_tree_free(struct region_tree *tree)
{
	if (tree == NULL)
		return;
	libpmcd_tree_close_events(tree);
	free_children(&tree->root);
	free(tree);
}
