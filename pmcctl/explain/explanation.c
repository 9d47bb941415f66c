/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps the tree of shares, and finds the path to its bottleneck. */

#include <math.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/explain/explanation.h"

/* A doubt that needs a run this many times as long cannot be settled. */
#define LONGER_MAX 1000

struct node *
node_add(struct node *parent, const char *name, double share)
{
	struct node *node = must(malloc(sizeof(*node)));
	struct node **place = &parent->children;

	while (*place != NULL && (isnan(share) || (*place)->share >= share))
		place = &(*place)->next;
	*node = (struct node){ .name = cleaned(name),
		.parent = parent,
		.next = *place,
		.level = parent->level + 1,
		.share = share,
		.low = NAN,
		.high = NAN };
	return (*place = node);
}

struct node *
node_next(const struct node *node, bool descend)
{
	if (descend && node->children != NULL)
		return (node->children);
	while (node != NULL && node->next == NULL)
		node = node->parent;
	return (node != NULL ? node->next : NULL);
}

bool
node_is_open(const struct explanation *e, const struct node *node)
{
	return (e->unfold || node->over || node == e->rival);
}

void
explanation_note(struct explanation *e, char *text)
{
	e->notes = grow(e->notes, e->nnotes, sizeof(*e->notes));
	e->notes[e->nnotes++] = cleaned(text);
	free(text);
}

/*
 * Intervals narrow as the square root of the time, so this finds when one that
 * reaches so far would no longer cross a gap, if the shares stayed as they are.
 */
static double
seconds_to_clear(const struct explanation *e, double reach, double gap)
{
	/* A stretch that was not measured leaves an interval with no end. */
	if (gap <= 0 || strcmp(e->doubted->state, "partial") == 0 ||
	    (e->rival != NULL && strcmp(e->rival->state, "partial") == 0) ||
	    pow(reach / gap, 2) > LONGER_MAX)
		return (NAN);
	return (e->seconds * (pow(reach / gap, 2) - 1));
}

static void
doubt_overlap(struct explanation *e, struct node *first, struct node *second)
{
	e->doubt = DOUBT_OVERLAP;
	e->doubted = first;
	e->rival = second;
	e->more_seconds = seconds_to_clear(e,
	    first->share - first->low + second->high - second->share,
	    first->share - second->share);
}

static void
doubt_threshold(struct explanation *e, struct node *node)
{
	double bound = node->share > node->threshold ? node->low : node->high;

	e->doubt = DOUBT_THRESHOLD;
	e->doubted = node;
	e->more_seconds = seconds_to_clear(
	    e, fabs(bound - node->share), fabs(node->threshold - node->share));
}

/* A share is taken to be at most what its siblings leave of their parent's. */
static void
check_unsupported(
    struct explanation *e, struct node *parent, struct node *chosen)
{
	double rest = parent->level == 0 ? 100 : parent->share;

	/* The nodes that have no share come last. */
	for (struct node *s = parent->children;
	     s != NULL && e->doubt == DOUBT_NONE; s = s->next) {
		if (!isnan(s->share)) {
			rest -= s->share;
		} else if (strcmp(s->state, "unsupported") == 0 &&
		    rest > (chosen != NULL ? chosen->share : 0)) {
			e->doubt = DOUBT_UNSUPPORTED;
			e->doubted = chosen;
			e->rival = s;
		}
	}
}

/* The chosen node is NULL if the path ends at the parent. */
static void
check_choice(struct explanation *e, struct node *parent, struct node *chosen)
{
	for (struct node *s = parent->children;
	     s != NULL && e->doubt == DOUBT_NONE; s = s->next) {
		if (s->missed) {
			e->doubt = DOUBT_MISSED;
			e->doubted = chosen;
			e->rival = s;
		} else if (s == chosen || !(s->over || s->borderline)) {
			continue;
		} else if (chosen == NULL || s->share > chosen->share) {
			doubt_threshold(e, s);
		} else if (s->high > chosen->low) {
			doubt_overlap(e, chosen, s);
		}
	}
	if (e->doubt == DOUBT_NONE && chosen != NULL && chosen->borderline)
		doubt_threshold(e, chosen);
	check_unsupported(e, parent, chosen);
}

/*
 * Returns the largest child that is over its threshold.  If that may well be
 * under it, a parent that is surely over its own is the better answer.
 */
static struct node *
choose_child(const struct node *parent)
{
	struct node *child = parent->children;

	while (child != NULL && !child->over)
		child = child->next;
	if (child != NULL && child->borderline && parent->level > 0 &&
	    !parent->borderline)
		return (NULL);
	return (child);
}

void
explanation_find_path(struct explanation *e)
{
	struct node *parent = &e->root, *chosen;

	e->more_seconds = NAN;
	for (;; parent = chosen) {
		chosen = choose_child(parent);
		check_choice(e, parent, chosen);
		if (chosen == NULL)
			return;
		chosen->on_path = true;
		e->bottleneck = chosen;
	}
}

static void
free_tree(struct node *root)
{
	struct node *node = root;

	while (root->children != NULL) {
		struct node *leaf;

		while (node->children != NULL)
			node = node->children;
		leaf = node;
		node = leaf->parent;
		node->children = leaf->next;
		free(leaf->name);
		free(leaf->state);
		free(leaf->reason);
		free(leaf->locate);
		free(leaf);
	}
}

void
explanation_free(struct explanation *e)
{
	free_tree(&e->root);
	while (e->nnotes > 0)
		free(e->notes[--e->nnotes]);
	free(e->notes);
	free(e->title);
	free(e->sentence);
	free(e->caution);
	free(e->command);
}
