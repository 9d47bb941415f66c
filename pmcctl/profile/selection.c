/* SPDX-License-Identifier: BSD-2-Clause */

/* Walks through the stacks of a selection, and unfolds their inlined frames. */

#include "pmcctl/profile/selection.h"

static void
unfold(struct stack_walk *walk, const struct stack *stack, size_t depth)
{
	size_t self = profile_self_level(walk->labelled->profile, stack, depth);

	walk->event = stack->event;
	walk->task = stack->task;
	walk->depth = 0;
	while (depth-- > 0)
		for (uint32_t id = stack->frames[depth]; id != NO_ID;
		     id = walk->labelled->frames[id].inner) {
			if (walk->depth == walk->capacity) {
				walk->capacity += STACK_DEPTH_MAX;
				walk->frames = must(reallocarray(walk->frames,
				    walk->capacity, sizeof(*walk->frames)));
			}
			if (depth == self)
				walk->self = walk->depth;
			walk->frames[walk->depth++] = id;
		}
}

bool
selection_next_stack(const struct selection *selection, struct stack_walk *walk)
{
	for (; walk->which < selection->nprofiles;
	     walk->which++, walk->id = 0) {
		walk->labelled = &selection->profiles[walk->which];
		while (walk->id < walk->labelled->profile->stacks.count) {
			size_t depth;
			const struct stack *stack =
			    profile_stack(walk->labelled->profile, walk->id++,
				&depth, &walk->cost);

			if (walk->all_events ||
			    stack->event == walk->labelled->event) {
				unfold(walk, stack, depth);
				return (true);
			}
		}
	}
	free(walk->frames);
	return (false);
}

double
selection_share(const struct selection *selection, int which, struct cost cost)
{
	uint64_t whole =
	    labelled_event(&selection->profiles[which])->total.weight;

	return (whole > 0 ? 100.0 * (double)cost.weight / (double)whole : 0);
}
