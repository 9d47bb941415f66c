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
	bool passed; /* some call here passed the filter */
};

struct loader {
	struct profile *profile;
	const struct profile_filter *filter;
	struct hash_table places;
	bool too_deep;
};

static void
extend_span(
    void *span, const struct replay_thread *thread, struct replay_call *call)
{
	time_span_extend(
	    span, call->start_ns, thread->time_ns - call->start_ns + 1);
}

struct time_span
trace_scan(struct records *records, struct reader *reader)
{
	struct time_span span = { 0 };

	replay(records, reader, &(struct visitor){ NULL, extend_span, &span },
	    true);
	return (span);
}

bool
trace_call_passes(
    const struct profile_filter *filter, const struct replay_thread *thread)
{
	const struct replay_call *call = &thread->calls[thread->depth - 1];
	bool focused = filter->anywhere == NULL;

	if (!filter->active)
		return (true);
	for (size_t i = 0; i < thread->depth && !focused; i++)
		focused = filter->anywhere[thread->calls[i].callee];
	return (focused && filter_passes_innermost(filter, call->callee) &&
	    filter_passes_task(filter, &thread->task) &&
	    filter_time(filter, call->start_ns, 1) > 0);
}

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
	bool passed = trace_call_passes(loader->filter, thread);

	sum->passed |= passed;
	for (size_t i = 0; i < loader->profile->nevents; i++) {
		if ((call->known >> i & 1) == 0)
			continue;
		if (passed)
			cost_add(&sum->costs[i],
			    (struct cost){ !call->resumed, call->self[i] });
		else
			loader->profile->events[i].filtered_out +=
			    call->self[i];
	}
}

static int
charge(struct loader *loader, uint32_t id, struct stack *stack)
{
	const struct call_costs *sum = hash_value(&loader->places, id);
	size_t depth = 0;
	int result = 0;

	if (!sum->passed)
		return (0);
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
trace_load(struct records *records, struct reader *reader,
    const struct profile_filter *filter)
{
	struct loader loader = { .profile = records->profile,
		.filter = filter,
		.places = HASH_OF(struct call_costs) };
	struct stack *stack = must(
	    malloc(sizeof(*stack) + STACK_DEPTH_MAX * sizeof(*stack->frames)));

	records->profile->observations = "calls";
	replay(records, reader, &(struct visitor){ enter, leave, &loader },
	    !filter->active);
	for (uint32_t id = 0; id < loader.places.count; id++)
		if (charge(&loader, id, stack) == -1)
			die("%s is corrupt: its totals overflow", reader->name);
	note_limits(&loader);
	hash_free(&loader.places);
	free(stack);
}
