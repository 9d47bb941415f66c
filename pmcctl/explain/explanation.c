/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps the tree of shares, and finds the path to its bottleneck. */

#include <math.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/explain/explanation.h"

/* Two shares that would need a run this many times as long are a tie. */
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
 * Intervals narrow as the square root of the time, so this finds when the two
 * would no longer touch if the shares stayed as they are.
 */
static double
seconds_to_settle(const struct explanation *e)
{
	const struct node *first = e->doubted, *second = e->rival;
	double reach = first->share - first->low + second->high - second->share;
	double gap = first->share - second->share;

	if (gap <= 0 || pow(reach / gap, 2) > LONGER_MAX)
		return (NAN);
	return (e->seconds * (pow(reach / gap, 2) - 1));
}

/* Says how a sibling puts the choice of a node in doubt. */
static enum doubt
doubt_from(const struct node *sibling, const struct node *chosen)
{
	if (sibling->missed)
		return (DOUBT_MISSED);
	if (sibling == chosen || !(sibling->over || sibling->borderline))
		return (DOUBT_NONE);
	if (chosen == NULL || sibling->share > chosen->share)
		return (DOUBT_THRESHOLD);
	return (sibling->high > chosen->low ? DOUBT_OVERLAP : DOUBT_NONE);
}

/* The chosen node is NULL if none of the children is over its threshold. */
static void
check_choice(struct explanation *e, struct node *parent, struct node *chosen)
{
	for (struct node *s = parent->children; s != NULL; s = s->next) {
		if ((e->doubt = doubt_from(s, chosen)) == DOUBT_NONE)
			continue;
		e->doubted = e->doubt == DOUBT_THRESHOLD ? s : chosen;
		e->rival = e->doubt == DOUBT_THRESHOLD ? NULL : s;
		if (e->doubt == DOUBT_OVERLAP)
			e->more_seconds = seconds_to_settle(e);
		return;
	}
	if (chosen != NULL && chosen->borderline) {
		e->doubt = DOUBT_THRESHOLD;
		e->doubted = chosen;
	}
}

void
explanation_find_path(struct explanation *e)
{
	struct node *parent = &e->root, *chosen;

	e->more_seconds = NAN;
	for (;; parent = chosen) {
		for (chosen = parent->children;
		     chosen != NULL && !chosen->over;)
			chosen = chosen->next;
		if (e->doubt == DOUBT_NONE)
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
