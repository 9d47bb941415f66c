/* SPDX-License-Identifier: BSD-2-Clause */

/* Joins a function's disassembly, its source lines and its samples. */

#include <string.h>

#include "pmcctl/annotate/instructions.h"

static const char *
name_of(const struct maker *maker, const struct frame *frame)
{
	return (maker->options->full_names && frame->full_name != NULL ?
		frame->full_name :
		frame->function);
}

static struct code_line *
line_of(const struct maker *maker, const struct frame *frame, bool readable)
{
	struct listing *listing = maker->listing;
	const char *source = profile_text(&listing->code, frame->source);
	uintptr_t key[] = { (uintptr_t)source, frame->line };
	struct code_line *line =
	    hash_at(&listing->line_table, key, sizeof(key));

	if (line->source != NULL)
		return (line);
	*line = (struct code_line){ .source = source, .number = frame->line };
	if (readable)
		line->text = source_line(
		    maker->sources, listing->object, source, frame->line);
	listing->lines =
	    grow(listing->lines, listing->nlines, sizeof(*listing->lines));
	return (listing->lines[listing->nlines++] = line);
}

static bool
is_wanted(const struct maker *maker, const struct frame *frame)
{
	const struct frame *inlined = maker->function->inlined;

	if (inlined == NULL)
		return (!frame->inlined);
	return (frame->inlined && frame->function != NULL &&
	    inlined->function != NULL &&
	    strcmp(name_of(maker, frame), name_of(maker, inlined)) == 0);
}

/* Gives an instruction its line.  Returns whether it belongs in the listing. */
static bool
place(const struct maker *maker, struct instruction *instruction,
    const struct profile *profile, uint32_t id, bool readable)
{
	const struct frame *frames[INLINED_DEPTH_MAX + 1];
	size_t count = frame_unfold(profile, id, frames);
	const struct frame *innermost = frames[count - 1];
	bool belongs = instruction->cost.total.count > 0;
	struct code_line *line;

	for (size_t i = 0; i < count; i++)
		belongs |= is_wanted(maker, frames[i]);
	if (!belongs)
		return (false);
	if (innermost->inlined && !is_wanted(maker, innermost))
		instruction->inlined = name_of(maker, innermost);
	if (innermost->source != NULL) {
		instruction->line = line = line_of(maker, innermost, readable);
		code_cost_add(&line->cost, instruction->cost);
	}
	return (true);
}

/*
 * A caller's address is within its call instruction, rather than at the start.
 * Where the profile has a line it is used, as the debug file may now be gone.
 */
static void
charge_instructions(const struct maker *maker, bool readable)
{
	struct listing *listing = maker->listing;
	const struct hot_address *hot = maker->function->addresses;
	const struct hot_address *end = hot + maker->function->naddresses;
	size_t count = listing->ninstructions, kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct instruction instruction = listing->instructions[i];
		const struct profile *profile = &listing->code;
		uint32_t frame = (uint32_t)i;

		for (; hot < end &&
		     (i + 1 == count ||
			 hot->address < listing->instructions[i + 1].address);
		     hot++) {
			code_cost_add(&instruction.cost, hot->cost);
			if (listing->problem != NULL ||
			    profile_frame(maker->profile, hot->frame)->source !=
				NULL) {
				profile = maker->profile;
				frame = hot->frame;
			}
		}
		if (place(maker, &instruction, profile, frame, readable))
			listing->instructions[kept++] = instruction;
	}
	listing->ninstructions = kept;
}

static int
by_cost(const void *left, const void *right)
{
	const struct code_line *a = *(struct code_line *const *)left;
	const struct code_line *b = *(struct code_line *const *)right;
	int order = code_cost_order(&a->cost, &b->cost);

	if (order == 0)
		order = strcmp(a->source, b->source);
	return (order != 0 ? order : ORDER(a->number, b->number));
}

void
listing_make(struct listing *listing, struct profile *profile, uint32_t event,
    const struct hot_function *function, struct source_files *sources,
    const struct options *options)
{
	struct maker maker = { listing, profile, function, sources, options };
	const struct frame *inlined = function->inlined;
	bool readable;

	*listing = (struct listing){ .profile = profile,
		.event = &profile->events[event],
		.object = &profile->objects[function->real->object],
		.function = frame_name(
		    profile, inlined != NULL ? inlined : function->real),
		.host = inlined != NULL ? frame_name(profile, function->real) :
					  NULL,
		.cost = function->cost,
		.line_table = HASH_OF(struct code_line) };
	/* If the program has changed, its source probably has too. */
	readable = instructions_find(&maker);
	charge_instructions(&maker, readable);
	sort(listing->lines, listing->nlines, sizeof(*listing->lines), by_cost);
}

void
listing_free(struct listing *listing)
{
	free(listing->function);
	free(listing->host);
	free(listing->problem);
	free(listing->instructions);
	free(listing->lines);
	hash_free(&listing->line_table);
	profile_free(&listing->code);
}

double
cost_share(struct cost part, struct cost whole)
{
	return (whole.weight > 0 ?
		100 * (double)part.weight / (double)whole.weight :
		0);
}

bool
listing_reaches(
    const struct listing *listing, const struct code_cost *cost, double percent)
{
	return (cost_share(cost->self, listing->cost.self) >= percent ||
	    cost_share(cost->total, listing->cost.total) >= percent);
}
