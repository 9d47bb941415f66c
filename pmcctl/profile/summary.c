/* SPDX-License-Identifier: BSD-2-Clause */

/* Adds up a profile's stacks into a ranking by label. */

#include <stdlib.h>
#include <string.h>

#include "pmcctl/profile/summary.h"

struct rank_entry {
	struct rank rank;
	size_t last_stack;	/* the number of the last that added to it */
	uint64_t first, second; /* what it is sorted by */
	const char *text;
};

struct adder {
	struct stack_walk walk;
	size_t nstacks;
	struct hash_table entries;
	struct rank_entry **recent; /* by frame label; it saves most look-ups */
};

static struct rank_entry *
entry_for(struct adder *adder, uint32_t task, uint32_t frame)
{
	struct rank_entry *entry = adder->recent[frame];
	uint32_t key[] = { task, frame };

	if (entry != NULL && entry->rank.task == task)
		return (entry);
	entry = hash_at(&adder->entries, key, sizeof(key));
	if (entry->last_stack == 0)
		entry->rank = (struct rank){ task, frame, .inlined = true };
	return (adder->recent[frame] = entry);
}

/* Adds the stack to the row of its frame at one level. */
static void
add_level(struct adder *adder, size_t level, bool is_self)
{
	const struct stack_walk *walk = &adder->walk;
	const struct labelled_frame *frame =
	    &walk->labelled->frames[walk->frames[level]];
	struct rank_entry *entry =
	    entry_for(adder, walk->labelled->tasks[walk->task], frame->label);

	if (is_self)
		cost_add(&entry->rank.costs.self[walk->which], walk->cost);
	if (entry->last_stack != adder->nstacks)
		cost_add(&entry->rank.costs.total[walk->which], walk->cost);
	entry->last_stack = adder->nstacks;
	entry->rank.inlined &= frame->inlined;
}

static void
add_stack(struct adder *adder, enum relation relation)
{
	const struct stack_walk *walk = &adder->walk;
	const bool *subject = walk->labelled->subject;

	adder->nstacks++;
	for (size_t i = walk->depth; i-- > 0;) {
		bool is_self = i == walk->self;

		if (relation == RELATION_NONE ||
		    (relation == RELATION_CALLEES && i > 0 &&
			subject[walk->frames[i - 1]]))
			add_level(adder, i, is_self);
		else if (relation == RELATION_CALLERS && i > 0 &&
		    subject[walk->frames[i]])
			add_level(adder, i - 1, is_self);
	}
}

static struct hash_table
add_up(const struct selection *selection)
{
	struct adder adder = { .entries = HASH_OF(struct rank_entry),
		.recent = must(calloc(selection->labels.table.count + 1,
		    sizeof(*adder.recent))) };

	while (selection_next_stack(selection, &adder.walk))
		add_stack(&adder, selection->relation);
	free(adder.recent);
	return (adder.entries);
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
	struct hash_table entries = add_up(selection);
	struct rank_entry **order;
	struct rank *ranks;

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

struct costs
summary_subject(const struct selection *selection)
{
	struct stack_walk walk = { 0 };
	struct costs costs = { 0 };

	while (selection_next_stack(selection, &walk)) {
		const bool *subject = walk.labelled->subject;
		size_t i = 0;

		while (i < walk.depth && !subject[walk.frames[i]])
			i++;
		if (i < walk.depth)
			cost_add(&costs.total[walk.which], walk.cost);
		if (subject[walk.frames[walk.self]])
			cost_add(&costs.self[walk.which], walk.cost);
	}
	return (costs);
}
