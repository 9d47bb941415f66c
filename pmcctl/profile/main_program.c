/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Picks the program that a profile is of.  The first that was mapped may be
 * only pmcctl or a shell, and the costliest file is often a library.
 */

#include <string.h>

#include "pmcctl/profile/main_program.h"

/* The evidence that an object is the program. */
struct score {
	bool is_program;
	uint64_t named;	 /* the weight of the tasks that have its name */
	uint64_t weight; /* of the stacks that pass through it */
	uint32_t last_stack;
};

static bool
is_library(const char *name)
{
	for (const char *at = name; (at = strstr(at, ".so")) != NULL; at++)
		if (at[strlen(".so")] == '\0' || at[strlen(".so")] == '.')
			return (true);
	return (false);
}

static void
add_stacks(const struct profile *profile, uint32_t event, struct score *scores,
    uint64_t *by_command)
{
	uint32_t *objects =
	    must(calloc(profile->frames.count + 1, sizeof(*objects)));

	for (uint32_t id = 0; id < profile->frames.count; id++)
		objects[id] = profile_frame(profile, id)->object;
	for (uint32_t id = 0; id < profile->stacks.count; id++) {
		struct cost cost;
		size_t depth;
		const struct stack *stack =
		    profile_stack(profile, id, &depth, &cost);

		if (stack->event != event)
			continue;
		by_command[profile_task(profile, stack->task)->name] +=
		    cost.weight;
		for (size_t i = 0; i < depth; i++) {
			struct score *score =
			    &scores[objects[stack->frames[i]]];

			if (score->last_stack != id + 1)
				score->weight += cost.weight;
			score->last_stack = id + 1;
		}
	}
	free(objects);
}

/* The name counts for a program that has all its samples in its libraries. */
static uint64_t
weight_of(const struct score *score)
{
	return (score->named > score->weight ? score->named : score->weight);
}

static bool
is_better(const struct score *a, const struct score *b)
{
	if (a->is_program != b->is_program)
		return (a->is_program);
	return (weight_of(a) >= weight_of(b));
}

/* A task's name may be cut short, or be that of a link such as python3. */
static uint64_t
weight_by_name(
    const struct profile *profile, const uint64_t *by_command, const char *name)
{
	for (size_t len = strlen(name); len > 0; len--) {
		uint32_t id = hash_find(&profile->texts, name, len);

		if (id != NO_ID && by_command[id] > 0)
			return (by_command[id]);
	}
	return (0);
}

uint32_t
profile_main_program(const struct profile *profile, uint32_t event)
{
	struct score *scores =
	    must(calloc(profile->nobjects + 1, sizeof(*scores)));
	uint64_t *by_command =
	    must(calloc(profile->texts.count + 1, sizeof(*by_command)));
	uint32_t best = NO_ID;

	add_stacks(profile, event, scores, by_command);
	for (uint32_t id = 0; id < profile->nobjects; id++) {
		const char *name = object_name(&profile->objects[id]);

		if (profile->objects[id].kind != OBJECT_FILE)
			continue;
		scores[id].is_program = !is_library(name);
		scores[id].named = weight_by_name(profile, by_command, name);
		if (best == NO_ID || is_better(&scores[id], &scores[best]))
			best = id;
	}
	free(scores);
	free(by_command);
	return (best);
}
