/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Turns the calls that are inlined at an address into frames of their own.  A
 * file's stacks have one frame for each address, and so do the stacks in memory
 * until all the names are known.
 */

#include <stdlib.h>

#include "pmcctl/profile/profile.h"

const struct inlined_call *
profile_add_inlined_call(
    struct profile *profile, const struct inlined_call *call)
{
	return (hash_key(&profile->inlined_calls,
	    hash_add(&profile->inlined_calls, call, sizeof(*call))));
}

/* Each function is at the line of the call in it, the last at the address's. */
static void
add_inlined_frames(struct profile *profile, uint32_t id)
{
	struct frame *outer = profile_frame(profile, id), *inner;

	for (const struct inlined_call *call = outer->calls; call != NULL;
	     call = call->inner) {
		uint32_t inner_id = hash_add(&profile->frames, &id, sizeof(id));

		inner = profile_frame(profile, inner_id);
		*inner = *outer;
		inner->function = call->function;
		inner->full_name = call->full_name;
		inner->calls = NULL;
		inner->inlined = true;
		outer->inner = inner_id;
		outer->source = call->source;
		outer->line = (uint32_t)call->line;
		outer = inner;
		id = inner_id;
	}
}

size_t
profile_expand_chain(const struct profile *profile, const uint32_t *chain,
    size_t depth, uint32_t expanded[STACK_DEPTH_MAX])
{
	size_t count = 0;

	for (size_t i = 0; i < depth; i++) {
		size_t group = 1;
		uint32_t id = chain[i];

		while ((id = profile_frame(profile, id)->inner) != NO_ID)
			group++;
		if (count + group + (depth - i - 1) > STACK_DEPTH_MAX)
			group = 1;
		id = chain[i];
		for (size_t at = count + group; at-- > count;) {
			expanded[at] = id;
			id = profile_frame(profile, id)->inner;
		}
		count += group;
	}
	return (count);
}

/* Each old stack is freed at once, so that the two tables never both fill. */
static void
expand_stacks(struct profile *profile)
{
	struct hash_table stacks = HASH_OF(struct cost);
	struct stack *new = must(
	    malloc(sizeof(*new) + STACK_DEPTH_MAX * sizeof(new->frames[0])));

	for (uint32_t id = 0; id < profile->stacks.count; id++) {
		struct cost cost;
		size_t depth;
		const struct stack *old =
		    profile_stack(profile, id, &depth, &cost);

		*new = *old;
		depth = profile_expand_chain(
		    profile, old->frames, depth, new->frames);
		hash_discard(&profile->stacks, id);
		cost_add(hash_at(&stacks, new,
			     sizeof(*new) + depth * sizeof(new->frames[0])),
		    cost);
	}
	hash_free(&profile->stacks);
	profile->stacks = stacks;
	free(new);
}

void
profile_expand_inlined(struct profile *profile)
{
	uint32_t count = profile->frames.count;

	for (uint32_t id = 0; id < count; id++)
		add_inlined_frames(profile, id);
	if (profile->frames.count > count)
		expand_stacks(profile);
}
