/* SPDX-License-Identifier: BSD-2-Clause */

/* Adds up a profile's stacks by real function, and by address within each. */

#include "pmcctl/annotate/hot_code.h"

struct finder {
	const struct profile *profile;
	struct hot_code code;
	uint32_t *function_of;	 /* by frame; NO_ID if it is not wanted */
	struct code_cost *costs; /* by frame */
	uint32_t *last_stack;	 /* by function: the id of the stack, plus 1 */
};

void
code_cost_add(struct code_cost *sum, struct code_cost cost)
{
	cost_add(&sum->self, cost.self);
	cost_add(&sum->total, cost.total);
}

int
code_cost_order(const struct code_cost *a, const struct code_cost *b)
{
	if (a->self.weight != b->self.weight)
		return (ORDER(b->self.weight, a->self.weight));
	return (ORDER(b->total.weight, a->total.weight));
}

/* Returns the outermost wanted frame at a real frame's address, or NULL. */
static const struct frame *
wanted_at(const struct profile *profile, uint32_t id, const bool *wanted)
{
	for (; id != NO_ID; id = profile_frame(profile, id)->inner)
		if (wanted == NULL || wanted[id])
			return (profile_frame(profile, id));
	return (NULL);
}

/* Two static functions can share a name, so bounds are used where known. */
static uint32_t
function_id(struct hash_table *ids, const struct frame *real)
{
	uint64_t key[] = { real->object, real->start, 0 };

	if (real->size == 0) {
		key[1] = real->function == NULL ? real->address : 0;
		key[2] = (uintptr_t)real->function;
	}
	return (hash_add(ids, key, sizeof(key)));
}

static void
group_frames(struct finder *finder, const bool *wanted)
{
	struct hot_code *code = &finder->code;
	struct hash_table ids = { 0 };

	for (uint32_t id = 0; id < finder->profile->frames.count; id++) {
		const struct frame *real = profile_frame(finder->profile, id);
		const struct frame *part =
		    wanted_at(finder->profile, id, wanted);

		finder->function_of[id] = NO_ID;
		if (real->inlined || part == NULL)
			continue;
		finder->function_of[id] = function_id(&ids, real);
		if (ids.count > code->count)
			code->functions[code->count++] =
			    (struct hot_function){ .real = real,
				    .inlined = part != real ? part : NULL };
	}
	hash_free(&ids);
}

static void
add_stack(struct finder *finder, uint32_t id, uint32_t event)
{
	struct cost cost;
	size_t depth;
	const struct stack *stack =
	    profile_stack(finder->profile, id, &depth, &cost);
	size_t self = profile_self_level(finder->profile, stack, depth);

	for (size_t i = 0; i < depth && stack->event == event; i++) {
		uint32_t frame = stack->frames[i];
		uint32_t function = finder->function_of[frame];

		if (function == NO_ID || finder->last_stack[function] == id + 1)
			continue;
		finder->last_stack[function] = id + 1;
		cost_add(&finder->costs[frame].total, cost);
		if (i == self)
			cost_add(&finder->costs[frame].self, cost);
	}
}

static void
add_address(struct finder *finder, uint32_t frame)
{
	struct hot_function *function =
	    &finder->code.functions[finder->function_of[frame]];

	function->addresses = grow(function->addresses, function->naddresses,
	    sizeof(*function->addresses));
	function->addresses[function->naddresses++] = (struct hot_address){
		profile_frame(finder->profile, frame)->address, frame,
		finder->costs[frame]
	};
	code_cost_add(&function->cost, finder->costs[frame]);
}

static int
by_address(const void *left, const void *right)
{
	const struct hot_address *a = left, *b = right;

	return (ORDER(a->address, b->address));
}

static int
by_cost(const void *left, const void *right)
{
	const struct hot_function *a = left, *b = right;
	int order = code_cost_order(&a->cost, &b->cost);

	return (order != 0 ? order :
			     ORDER(a->addresses->frame, b->addresses->frame));
}

static void
rank_functions(struct hot_code *code)
{
	size_t kept = 0;

	for (size_t i = 0; i < code->count; i++) {
		struct hot_function *function = &code->functions[i];

		sort(function->addresses, function->naddresses,
		    sizeof(*function->addresses), by_address);
		if (function->naddresses > 0)
			code->functions[kept++] = *function;
	}
	code->count = kept;
	sort(code->functions, kept, sizeof(*code->functions), by_cost);
}

struct hot_code
hot_code_find(const struct profile *profile, uint32_t event, const bool *wanted)
{
	size_t nframes = profile->frames.count;
	struct finder finder = { .profile = profile,
		.code.functions =
		    must(calloc(nframes + 1, sizeof(struct hot_function))),
		.function_of = must(calloc(nframes + 1, sizeof(uint32_t))),
		.costs = must(calloc(nframes + 1, sizeof(struct code_cost))),
		.last_stack = must(calloc(nframes + 1, sizeof(uint32_t))) };

	group_frames(&finder, wanted);
	for (uint32_t id = 0; id < profile->stacks.count; id++)
		add_stack(&finder, id, event);
	for (uint32_t id = 0; id < nframes; id++)
		if (finder.costs[id].total.count > 0)
			add_address(&finder, id);
	rank_functions(&finder.code);
	free(finder.function_of);
	free(finder.costs);
	free(finder.last_stack);
	return (finder.code);
}

void
hot_code_free(struct hot_code *code)
{
	for (size_t i = 0; i < code->count; i++)
		free(code->functions[i].addresses);
	free(code->functions);
}
