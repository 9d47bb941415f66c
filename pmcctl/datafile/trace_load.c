/* SPDX-License-Identifier: BSD-2-Clause */

/* Adds up the calls of a trace by call stack, to make a profile. */

#include <stdlib.h>

#include "pmcctl/datafile/trace_replay.h"
#include "pmcctl/text/grid.h"

/* The key of a node in the call tree. */
struct place {
	uint32_t parent; /* NO_ID for an outermost call */
	uint32_t task;	 /* of an outermost call; else 0 */
	uint32_t frame;
};

struct call_costs {
	struct cost costs[TRACE_EVENTS];
};

struct loader {
	struct profile *profile;
	struct hash_table places;
	bool too_deep;
};

/* A stack that is too deep keeps its innermost call, so that calls add up. */
static void
enter(void *arg, const struct replay_thread *thread, struct replay_call *call)
{
	struct loader *loader = arg;
	struct place place = { .parent = NO_ID, .frame = call->callee };

	if (thread->depth == 1) {
		place.task = profile_add_task(loader->profile, &thread->task);
	} else if (thread->depth <= STACK_DEPTH_MAX) {
		place.parent = call[-1].cookie;
	} else {
		place.parent = thread->calls[STACK_DEPTH_MAX - 2].cookie;
		loader->too_deep = true;
	}
	call->cookie = hash_add(&loader->places, &place, sizeof(place));
}

static void
leave(void *arg, const struct replay_thread *thread, struct replay_call *call)
{
	struct loader *loader = arg;
	struct call_costs *sum = hash_value(&loader->places, call->cookie);

	(void)thread;
	for (int i = 0; i < TRACE_EVENTS; i++)
		if ((call->known >> i & 1) != 0)
			cost_add(&sum->costs[i],
			    (struct cost){ !call->resumed, call->self[i] });
}

static int
charge(struct loader *loader, uint32_t id, struct stack *stack)
{
	const struct call_costs *sum = hash_value(&loader->places, id);
	size_t depth = 0;
	int result = 0;

	while (id != NO_ID) {
		const struct place *place = hash_key(&loader->places, id);

		stack->frames[depth++] = place->frame;
		stack->task = place->task;
		id = place->parent;
	}
	for (uint32_t i = 0; i < loader->profile->nevents; i++) {
		stack->event = i;
		result |= profile_charge(
		    loader->profile, stack, depth, sum->costs[i]);
	}
	return (result);
}

static void
note_limits(struct loader *loader)
{
	struct profile *profile = loader->profile;

	if (profile->dropped > 0)
		profile_note(profile,
		    "%s entries and returns were dropped, so every figure "
		    "is a lower bound",
		    NUMBER(profile->dropped, 0));
	if (loader->too_deep)
		profile_note(profile,
		    "stacks of more than %d calls lack those just outside "
		    "the innermost",
		    STACK_DEPTH_MAX);
	for (size_t i = 0; i < profile->nevents; i++) {
		struct event *event = &profile->events[i];
		uint64_t lacking =
		    profile->events[0].total.count - event->total.count;

		event->uneven = true; /* so that nothing is weighed by calls */
		if (lacking > 0)
			profile_note(profile,
			    "%s was not counted all through %s of the "
			    "calls, whose own counts are left out",
			    event->name, NUMBER(lacking, 0));
	}
}

void
trace_load(struct records *records, struct reader *reader, bool by_cpu)
{
	struct loader loader = { .profile = records->profile,
		.places = HASH_OF(struct call_costs) };
	struct stack *stack = must(
	    malloc(sizeof(*stack) + STACK_DEPTH_MAX * sizeof(*stack->frames)));

	if (by_cpu)
		die("%s is a trace, which cannot be sorted by CPU",
		    reader->name);
	records->profile->observations = "calls";
	replay(
	    records, reader, &(struct visitor){ enter, leave, &loader }, true);
	for (uint32_t id = 0; id < loader.places.count; id++)
		if (charge(&loader, id, stack) == -1)
			die("%s is corrupt: its totals overflow", reader->name);
	note_limits(&loader);
	hash_free(&loader.places);
	free(stack);
}
