/* SPDX-License-Identifier: BSD-2-Clause */

/* Joins a sample's kernel frames, its unwound user frames and its marker. */

#include <sys/param.h>

#include "pmcctl/record/call_stacks.h"
#include "pmcctl/text/grid.h"
#include "pmcctl/unwind/walk.h"

/* The module's limit on a chain of frame pointers, and Linux's by default. */
#define CHAIN_DEPTH_MAX 127

struct lookup {
	struct call_stacks *stacks;
	const struct address_space *space;
};

void
call_stacks_init(struct call_stacks *stacks, struct objects *objects,
    bool callers, size_t copy_size)
{
	*stacks = (struct call_stacks){ .objects = objects,
		.callers = callers,
		.copy_size = copy_size,
		.by_outcome = HASH_OF(uint64_t) };
	tables_init(&stacks->tables, objects->profile, objects->debug_dir);
}

void
call_stacks_free(struct call_stacks *stacks)
{
	tables_free(&stacks->tables);
	hash_free(&stacks->by_outcome);
}

static struct site *
find_site(void *arg, uint64_t address, bool is_return)
{
	static struct site unread = { .kind = CODE_UNREAD };
	const struct lookup *lookup = arg;
	const struct mapping *mapping =
	    address_space_find(lookup->space, address - is_return);

	if (mapping == NULL)
		return (NULL);
	if (mapping->object == NO_ID ||
	    mapping->object == lookup->stacks->objects->unknown)
		return (&unread);
	return (tables_site(&lookup->stacks->tables, mapping->object,
	    address + mapping->bias, is_return));
}

static enum stack_fault
fault_of(const struct call_stacks *stacks, const struct pmcd_record *sample,
    enum walk_end end)
{
	static const enum stack_fault faults[WALK_ENDS] = {
		[WALK_WHOLE] = STACK_WHOLE,
		[WALK_COPY_ENDED] = STACK_LARGER_THAN_COPY,
		[WALK_CHAIN_ENDED] = STACK_LONGER_THAN_CHAIN,
		[WALK_TOO_DEEP] = STACK_TOO_DEEP,
		[WALK_NOT_COPIED] = STACK_NOT_COPIED,
		[WALK_BROKEN] = STACK_BROKEN,
	};
	bool copied = sample->copy != NULL && sample->copy->abi == ARCH_ABI;

	if (end == WALK_WHOLE)
		return (STACK_WHOLE);
	if (stacks->copy_size != 0 && sample->copy == NULL)
		return (
		    sample->copy_lost ? STACK_COPY_LOST : STACK_COPY_WITHHELD);
	if (end == WALK_CHAIN_ENDED && copied && sample->copy->truncated)
		return (STACK_LARGER_THAN_COPY);
	return (end == WALK_BROKEN && !copied ? STACK_NO_FRAME_POINTER :
						faults[end]);
}

static enum marker
marker_of(enum stack_fault fault)
{
	return (fault == STACK_BROKEN || fault == STACK_NO_FRAME_POINTER ?
		MARKER_BROKEN :
		MARKER_CUT_SHORT);
}

/* Code in a file keeps its frame, but a JIT compiler's depends on the time. */
static uint32_t
frame_id(struct objects *objects, const struct address_space *space,
    const struct pmcd_record *sample, const struct walk_frame *found)
{
	struct site *site = found->site;

	if (site == NULL || site->kind == CODE_UNREAD)
		return (objects_frame(objects, space, sample, found->address));
	if (site->frame == NO_ID)
		site->frame =
		    objects_frame(objects, space, sample, found->address);
	return (site->frame);
}

/* "room" is at least 2, and includes that for the marker. */
static size_t
add_user_frames(struct call_stacks *stacks, const struct address_space *space,
    const struct pmcd_record *sample, uint32_t *frames, size_t room,
    struct stack_outcome *outcome)
{
	struct objects *objects = stacks->objects;
	struct lookup lookup = { stacks, space };
	struct walk_input input = { .copy = sample->copy,
		.chain = sample->stack + sample->kernel_depth,
		.chain_depth = sample->depth - sample->kernel_depth,
		.chain_full = sample->depth >= CHAIN_DEPTH_MAX,
		.find = find_site,
		.arg = &lookup };
	struct walk_frame found[STACK_DEPTH_MAX];
	size_t depth;

	outcome->fault = fault_of(
	    stacks, sample, walk_stack(&input, found, room - 1, &depth));
	for (size_t i = 0; i < depth; i++)
		frames[i] = frame_id(objects, space, sample, &found[i]);
	if (outcome->fault == STACK_WHOLE)
		return (depth);
	outcome->object =
	    profile_frame(objects->profile, frames[depth - 1])->object;
	frames[depth] = objects_marker(objects, marker_of(outcome->fault));
	return (depth + 1);
}

/* In execve(2), the user registers are of a program that is already gone. */
static bool
has_user_stack(
    const struct address_space *space, const struct pmcd_record *sample)
{
	return (sample->depth > sample->kernel_depth &&
	    (sample->mode == PMCD_MODE_USER ||
		address_space_find(
		    space, sample->stack[sample->kernel_depth]) != NULL));
}

size_t
call_stacks_find(struct call_stacks *stacks, const struct address_space *space,
    const struct pmcd_record *sample, uint32_t frames[STACK_DEPTH_MAX],
    struct stack_outcome *outcome)
{
	struct objects *objects = stacks->objects;
	size_t in_kernel = MIN(sample->kernel_depth, STACK_DEPTH_MAX / 2);
	bool in_user = has_user_stack(space, sample);
	size_t depth = 0;

	*outcome = (struct stack_outcome){ STACK_WHOLE, 0 };
	/* Kernel time gets a kernel frame even if its addresses are hidden. */
	if (sample->mode != PMCD_MODE_USER && in_kernel == 0)
		frames[depth++] = records_put_frame(
		    objects->writer, objects->profile, objects->kernel, 0);
	/* A return address can be in the next line, or function. */
	for (size_t i = 0; i < in_kernel; i++)
		frames[depth++] =
		    records_put_frame(objects->writer, objects->profile,
			objects->kernel, sample->stack[i] - (i != 0));
	if (in_user && stacks->callers) {
		depth += add_user_frames(stacks, space, sample, frames + depth,
		    STACK_DEPTH_MAX - depth, outcome);
	} else if (in_user || depth == 0) {
		frames[depth++] = objects_frame(objects, space, sample,
		    in_user ? sample->stack[sample->kernel_depth] : 0);
	} else if (in_kernel >= CHAIN_DEPTH_MAX) {
		outcome->fault = STACK_LONGER_THAN_CHAIN;
		frames[depth++] = objects_marker(objects, MARKER_CUT_SHORT);
	}
	return (depth);
}

void
call_stacks_count(struct call_stacks *stacks, struct stack_outcome outcome)
{
	stacks->total++;
	stacks->counts[outcome.fault]++;
	if (outcome.fault != STACK_WHOLE)
		++*(uint64_t *)hash_at(
		    &stacks->by_outcome, &outcome, sizeof(outcome));
}

/* Returns the name of the object in which most stacks with a fault ended. */
static const char *
usual_object(const struct call_stacks *stacks, enum stack_fault fault)
{
	uint32_t object = stacks->objects->unknown;
	uint64_t most = 0;

	for (uint32_t id = 0; id < stacks->by_outcome.count; id++) {
		const struct stack_outcome *outcome =
		    hash_key(&stacks->by_outcome, id);
		uint64_t count =
		    *(uint64_t *)hash_value(&stacks->by_outcome, id);

		if (outcome->fault == fault && count > most) {
			most = count;
			object = outcome->object;
		}
	}
	return (object_name(&stacks->objects->profile->objects[object]));
}

static char *
explain(const struct call_stacks *stacks, enum stack_fault fault)
{
	const char *object = usual_object(stacks, fault);

	switch (fault) {
	case STACK_LARGER_THAN_COPY:
		if (stacks->copy_size < PMCD_STACK_COPY_MAX)
			return (formatted(
			    "they are deeper than the %zu bytes that were copied; "
			    "record with --call-graph dwarf,%d",
			    stacks->copy_size, PMCD_STACK_COPY_MAX));
		return (formatted(
		    "they are deeper than the %d bytes that can be copied; "
		    "with -fno-omit-frame-pointer, a stack of up to %d frames "
		    "is whole at any size",
		    PMCD_STACK_COPY_MAX, CHAIN_DEPTH_MAX));
	case STACK_LONGER_THAN_CHAIN:
		return (formatted(
		    "the kernel follows frame pointers for only %d frames; %s",
		    CHAIN_DEPTH_MAX,
		    stacks->copy_size == 0 ?
			"record with --call-graph dwarf" :
			"only on Linux's perf source can that be raised, with "
			"kernel.perf_event_max_stack"));
	case STACK_TOO_DEEP:
		return (
		    formatted("a profile keeps only the innermost %d frames",
			STACK_DEPTH_MAX - 1));
	case STACK_NOT_COPIED:
		return (formatted(
		    "they go on, mostly from %s, in a page that was not in "
		    "memory or on another stack; -fno-omit-frame-pointer lets "
		    "them be followed there",
		    object));
	case STACK_NO_FRAME_POINTER:
		return (formatted("code has no frame pointer, mostly in %s; %s"
				  "compile it with -fno-omit-frame-pointer",
		    object,
		    stacks->copy_size == 0 ?
			"record with --call-graph dwarf, or " :
			""));
	case STACK_COPY_LOST:
		return (formatted(
		    "their copies were lost from a full buffer; record at a lower "
		    "rate, or with fewer bytes in --call-graph dwarf,BYTES"));
	case STACK_COPY_WITHHELD:
		return (formatted(
		    "they are of processes whose memory could not be read; "
		    "record as their owner, or as root"));
	default:
		return (formatted(
		    "no unwind table or frame pointer led to a caller, mostly "
		    "from %s; build that code with -fasynchronous-unwind-tables "
		    "or frame pointers (Java: -XX:+PreserveFramePointer)",
		    object));
	}
}

char *
call_stacks_note(const struct call_stacks *stacks, enum stack_fault fault)
{
	uint64_t count = stacks->counts[fault];
	char *reason, *note;

	if (fault == STACK_WHOLE || count == 0)
		return (NULL);
	reason = explain(stacks, fault);
	note = formatted("%.2f%% of the stacks (%s of %s) end in %s: %s",
	    100.0 * (double)count / (double)stacks->total, NUMBER(count, 0),
	    NUMBER(stacks->total, 0),
	    marker_of(fault) == MARKER_BROKEN ? "[broken stack]" :
						"[stack cut short]",
	    reason);
	free(reason);
	return (note);
}
