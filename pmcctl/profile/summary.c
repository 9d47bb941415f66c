/* SPDX-License-Identifier: BSD-2-Clause */

/* Adds up a profile's stacks, into a ranking by label or into a call tree. */

#include <stdlib.h>
#include <string.h>

#include "pmcctl/profile/summary.h"

/* A stack of the event that is being shown. */
struct visit {
	size_t which, depth;
	uint32_t id;
	const struct stack *stack;
	struct cost cost;
};

struct rank_entry {
	struct rank rank;
	const struct stack *last; /* that added to its total */
	uint64_t first, second;	  /* what it is sorted by */
	const char *text;
};

/* Advances to the next stack, if any.  The first call takes a zeroed visit. */
static bool
next_stack(const struct selection *selection, struct visit *visit)
{
	for (; visit->which < selection->nprofiles;
	     visit->which++, visit->id = 0) {
		const struct labelled_profile *labelled =
		    &selection->profiles[visit->which];

		while (visit->id < labelled->profile->stacks.count) {
			visit->stack = profile_stack(labelled->profile,
			    visit->id++, &visit->depth, &visit->cost);
			if (visit->stack->event == labelled->event)
				return (true);
		}
	}
	return (false);
}

static void
add_stack(const struct selection *selection, struct hash_table *entries,
    const struct visit *visit)
{
	const struct labelled_profile *labelled =
	    &selection->profiles[visit->which];
	const struct stack *stack = visit->stack;

	for (size_t i = 0; i < visit->depth; i++) {
		uint32_t key[] = { labelled->tasks[stack->task],
			labelled->frames[stack->frames[i]] };
		struct rank_entry *entry = hash_at(entries, key, sizeof(key));
		struct costs *costs = &entry->rank.costs;

		entry->rank.task = key[0];
		entry->rank.frame = key[1];
		if (i == 0)
			cost_add(&costs->self[visit->which], visit->cost);
		if (entry->last != stack)
			cost_add(&costs->total[visit->which], visit->cost);
		entry->last = stack;
	}
}

/* Returns the change from the base, or without a base the cost itself. */
static uint64_t
change_in(const struct cost costs[PROFILES_MAX])
{
	uint64_t now = costs[CURRENT].weight, then = costs[BASE].weight;

	return (now > then ? now - then : then - now);
}

static int
by_rank(const void *left, const void *right)
{
	const struct rank_entry *a = *(struct rank_entry *const *)left;
	const struct rank_entry *b = *(struct rank_entry *const *)right;

	if (a->first != b->first)
		return (ORDER(b->first, a->first));
	if (a->second != b->second)
		return (ORDER(b->second, a->second));
	if (a->rank.frame != b->rank.frame)
		return (strcmp(a->text, b->text));
	return (ORDER(a->rank.task, b->rank.task));
}

struct rank *
summary_rank(const struct selection *selection, bool by_total, size_t *count)
{
	struct hash_table entries = HASH_OF(struct rank_entry);
	struct visit visit = { 0 };
	struct rank_entry **order;
	struct rank *ranks;

	while (next_stack(selection, &visit))
		add_stack(selection, &entries, &visit);
	*count = entries.count;
	order = must(calloc(*count + 1, sizeof(*order)));
	ranks = must(calloc(*count + 1, sizeof(*ranks)));
	for (uint32_t id = 0; id < *count; id++) {
		struct rank_entry *entry = order[id] = hash_value(&entries, id);
		const struct costs *costs = &entry->rank.costs;

		entry->first = change_in(by_total ? costs->total : costs->self);
		entry->second =
		    change_in(by_total ? costs->self : costs->total);
		entry->text = label_text(&selection->labels, entry->rank.frame);
	}
	sort(order, *count, sizeof(*order), by_rank);
	for (size_t i = 0; i < *count; i++)
		ranks[i] = order[i]->rank;
	free(order);
	hash_free(&entries);
	return (ranks);
}

/* Returns the child for a label.  An empty label adds no level to the tree. */
static struct node *
descend(const struct selection *selection, struct hash_table *nodes,
    struct node *parent, uint32_t label, const struct visit *visit)
{
	uintptr_t key[] = { (uintptr_t)parent, label };
	const char *text = label_text(&selection->labels, label);
	struct node *node;

	if (*text == '\0')
		return (parent);
	node = hash_at(nodes, key, sizeof(key));
	node->label = label;
	node->text = text;
	node->parent = parent;
	cost_add(&node->costs.total[visit->which], visit->cost);
	return (node);
}

static int
by_text(const void *left, const void *right)
{
	return (strcmp((*(struct node *const *)left)->text,
	    (*(struct node *const *)right)->text));
}

static int
by_total(const void *left, const void *right)
{
	uint64_t a = (*(struct node *const *)left)->costs.total[CURRENT].weight;
	uint64_t b =
	    (*(struct node *const *)right)->costs.total[CURRENT].weight;

	return (a != b ? ORDER(b, a) : by_text(left, right));
}

static void
link_siblings(struct hash_table *nodes, bool by_cost)
{
	struct node **order = must(calloc(nodes->count, sizeof(*order)));

	for (uint32_t id = 0; id < nodes->count; id++)
		order[id] = hash_value(nodes, id);
	sort(order, nodes->count, sizeof(*order), by_cost ? by_total : by_text);
	for (size_t i = nodes->count; i-- > 0;) {
		struct node *node = order[i];

		if (node->parent == NULL)
			continue;
		node->sibling = node->parent->child;
		node->parent->child = node;
	}
	free(order);
}

struct node *
summary_tree(
    const struct selection *selection, struct hash_table *nodes, bool by_cost)
{
	struct visit visit = { 0 };
	struct node *root;

	*nodes = HASH_OF(struct node);
	root = hash_at(nodes, "", 0);
	*root = (struct node){ .label = NO_ID, .text = "all" };
	while (next_stack(selection, &visit)) {
		const struct labelled_profile *labelled =
		    &selection->profiles[visit.which];
		struct node *node = descend(selection, nodes, root,
		    labelled->tasks[visit.stack->task], &visit);

		for (size_t i = visit.depth; i-- > 0;)
			node = descend(selection, nodes, node,
			    labelled->frames[visit.stack->frames[i]], &visit);
		cost_add(&node->costs.self[visit.which], visit.cost);
		cost_add(&root->costs.total[visit.which], visit.cost);
	}
	link_siblings(nodes, by_cost);
	return (root);
}

const struct node *
node_next(const struct node *node, bool down, int *depth)
{
	if (down && node->child != NULL) {
		++*depth;
		return (node->child);
	}
	for (; node != NULL && node->sibling == NULL; node = node->parent)
		--*depth;
	return (node != NULL ? node->sibling : NULL);
}

double
selection_share(const struct selection *selection, int which, struct cost cost)
{
	uint64_t whole =
	    labelled_event(&selection->profiles[which])->total.weight;

	return (whole > 0 ? 100.0 * (double)cost.weight / (double)whole : 0);
}
