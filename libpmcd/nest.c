/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A begin reads last and an end reads first, so that what a region sees of its
 * own probes is always the same, and can be measured and taken out.
 */

#include <sys/param.h>

#include <stdlib.h>
#include <string.h>

#include "libpmcd/nest.h"
#include "proto/clock.h"

#define TRIALS 16
#define UNNAMED "(unnamed)"

struct node {
	struct node *parent, *sibling;
	struct node *child; /* the last used comes first, so an open one does */
	struct region_shm_region *card; /* NULL if the board had none for it */
	uint32_t index;
	bool inherited; /* it was begun before a fork */
	char name[REGION_SHM_NAME_SIZE];

	/* Of the call in progress. */
	uint64_t children, descendants;
	uint64_t inner[REGION_SHM_COLUMNS];
	struct pmcd_total start[REGION_SHM_COLUMNS];
	struct pmcd_total
	    skew[REGION_SHM_COLUMNS]; /* the nest's, at the start */
};

struct nest {
	struct probe probe;
	struct node root, *open;
	bool trying; /* the calls are trials, and stay off the board */
	struct pmcd_total
	    skew[REGION_SHM_COLUMNS]; /* what adding nodes has cost */
};

static void
read_time(struct pmcd_total *totals)
{
	totals[0] =
	    (struct pmcd_total){ .count = proto_clock_ns(CLOCK_MONOTONIC) };
}

static void
read_events(struct nest *nest, struct pmcd_total *totals)
{
	if (nest->probe.columns > 1 &&
	    pmcd_self_read(nest->probe.self, totals + 1) == -1)
		libpmcd_probe_fail(&nest->probe);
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
add_node(struct nest *nest, const char *name)
{
	struct node *node = malloc(sizeof(*node)), *parent = nest->open;
	struct region_shm_entry *card;

	if (node == NULL)
		return (NULL);
	*node = (struct node){ .parent = parent, .sibling = parent->child };
	memcpy(node->name, name, strnlen(name, sizeof(node->name) - 1));
	parent->child = node;
	if (nest->trying || (card = libpmcd_probe_card(&node->index)) == NULL)
		return (node);
	card->region = (struct region_shm_region){ .parent = parent->index };
	memcpy(card->region.name, node->name, sizeof(node->name));
	libpmcd_probe_publish(card, REGION_SHM_REGION);
	node->card = &card->region;
	return (node);
}

/* A new node takes page faults, which the open regions must not see. */
static struct node *
add_node_unseen(struct nest *nest, const char *name)
{
	struct pmcd_total before[REGION_SHM_COLUMNS], after[REGION_SHM_COLUMNS];
	struct node *node;

	read_time(before);
	read_events(nest, before);
	node = add_node(nest, name);
	read_events(nest, after);
	read_time(after);
	for (unsigned c = 0; c < nest->probe.columns; c++)
		add_growth(&nest->skew[c], &before[c], &after[c]);
	return (node);
}

static bool
is_named(const struct node *node, const char *name)
{
	return (strncmp(node->name, name, sizeof(node->name) - 1) == 0);
}

static struct node *
find_child(struct nest *nest, const char *name)
{
	struct node *parent = nest->open, *node;

	for (struct node **link = &parent->child; (node = *link) != NULL;
	     link = &node->sibling) {
		if (!is_named(node, name))
			continue;
		*link = node->sibling;
		node->sibling = parent->child;
		parent->child = node;
		return (node);
	}
	return (add_node_unseen(nest, name));
}

void
libpmcd_nest_begin(struct nest *nest, const char *name)
{
	struct node *node = find_child(nest, name != NULL ? name : UNNAMED);

	if (node == NULL) {
		libpmcd_probe_count_lost();
		return;
	}
	if (node->card != NULL)
		node->card->begun++;
	node->inherited = false;
	node->children = node->descendants = 0;
	for (unsigned c = 0; c < nest->probe.columns; c++) {
		node->inner[c] = 0;
		node->skew[c] = nest->skew[c];
	}
	nest->open = node;
	read_events(nest, node->start);
	read_time(node->start);
}

/* Closes the innermost region, and charges its call with what it took. */
static void
settle(struct nest *nest, const struct pmcd_total *now)
{
	struct node *node = nest->open, *parent = node->parent;
	struct region_shm_region *card = node->card;

	for (unsigned c = 0; c < nest->probe.columns; c++) {
		struct pmcd_total took = { 0 };

		add_growth(&took, &node->start[c], &now[c]);
		add_growth(&took, &nest->skew[c], &node->skew[c]);
		parent->inner[c] += took.count;
		if (card == NULL)
			continue;
		card->cells[c].inclusive += took.count;
		card->cells[c].exclusive += took.count - node->inner[c];
		card->cells[c].enabled_ns += took.enabled_ns;
		card->cells[c].running_ns += took.running_ns;
	}
	parent->children++;
	parent->descendants += 1 + node->descendants;
	nest->open = parent;
	if (card != NULL) {
		card->children += node->children;
		card->descendants += node->descendants;
		card->blind += nest->probe.columns == 1;
		card->calls++;
	} else if (!nest->trying) {
		libpmcd_probe_count_lost();
	}
}

/* Closes it as if it had never begun, so that its children are its parent's. */
static void
abandon(struct nest *nest)
{
	struct node *node = nest->open, *parent = node->parent;

	for (unsigned c = 0; c < nest->probe.columns; c++)
		parent->inner[c] += node->inner[c];
	parent->children += node->children;
	parent->descendants += node->descendants;
	nest->open = parent;
}

void
libpmcd_nest_end(struct nest *nest, const char *name)
{
	struct pmcd_total now[REGION_SHM_COLUMNS];
	struct node *node = nest->open;

	read_time(now);
	read_events(nest, now);
	while (node != &nest->root && name != NULL && !is_named(node, name))
		node = node->parent;
	if (node == &nest->root) {
		node = find_child(nest, name != NULL ? name : UNNAMED);
		if (node != NULL && node->card != NULL)
			node->card->unbegun++;
		return;
	}
	while (nest->open != node)
		abandon(nest);
	if (node->inherited)
		abandon(nest);
	else
		settle(nest, now);
}

/* Without recursion, as the tree may be as deep as the program's stack. */
static void
prune(struct node *root)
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

/* Noise only adds, so the least of some trials is what a call always costs. */
static void
calibrate(struct nest *nest, void (*trial)(void))
{
	struct region_shm_thread *sheet = nest->probe.sheet;
	uint64_t inner[REGION_SHM_COLUMNS], both[REGION_SHM_COLUMNS];

	memset(inner, 0xff, sizeof(inner));
	memset(both, 0xff, sizeof(both));
	nest->trying = true;
	for (int i = 0; i < TRIALS; i++) {
		memset(nest->root.inner, 0, sizeof(nest->root.inner));
		trial();
		for (unsigned c = 0;
		     nest->root.child != NULL && c < REGION_SHM_COLUMNS; c++) {
			inner[c] = MIN(inner[c], nest->root.child->inner[c]);
			both[c] = MIN(both[c], nest->root.inner[c]);
		}
	}
	for (unsigned c = 0;
	     nest->root.child != NULL && c < nest->probe.columns; c++) {
		sheet->inner[c] = inner[c];
		sheet->outer[c] =
		    both[c] / 2 > inner[c] ? both[c] - inner[c] : inner[c];
	}
	prune(&nest->root);
	nest->trying = false;
}

static void
inherit(struct nest *nest, const struct nest *old)
{
	for (const struct node *node = &old->root; node != old->open;) {
		struct node *copy;

		node = node->child;
		if ((copy = add_node(nest, node->name)) == NULL)
			return;
		copy->inherited = true;
		nest->open = copy;
	}
}

struct nest *
libpmcd_nest_new(void)
{
	struct nest *nest = calloc(1, sizeof(*nest));

	if (nest == NULL)
		return (NULL);
	nest->open = &nest->root;
	nest->probe.columns = 1;
	return (nest);
}

void
libpmcd_nest_start(
    struct nest *nest, void (*trial)(void), const struct nest *inherited)
{
	struct region_shm_entry *card = libpmcd_probe_card(&nest->root.index);

	if (card != NULL) {
		libpmcd_probe_open(&nest->probe, &card->thread);
		calibrate(nest, trial);
		libpmcd_probe_publish(card, REGION_SHM_THREAD);
	}
	if (inherited != NULL)
		inherit(nest, inherited);
}

void
libpmcd_nest_free(struct nest *nest)
{
	if (nest == NULL)
		return;
	libpmcd_probe_close(&nest->probe);
	prune(&nest->root);
	free(nest);
}

struct probe *
libpmcd_nest_probe(struct nest *nest)
{
	return (&nest->probe);
}
