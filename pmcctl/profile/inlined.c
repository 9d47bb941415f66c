/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns the calls that are inlined at an address into frames of their own. */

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

void
profile_expand_inlined(struct profile *profile)
{
	uint32_t count = profile->frames.count;

	for (uint32_t id = 0; id < count; id++)
		add_inlined_frames(profile, id);
}

size_t
frame_unfold(const struct profile *profile, uint32_t id,
    const struct frame *frames[INLINED_DEPTH_MAX + 1])
{
	size_t count = 0;

	do
		frames[count] = profile_frame(profile, id);
	while ((id = frames[count++]->inner) != NO_ID &&
	    count <= INLINED_DEPTH_MAX);
	return (count);
}
