/* SPDX-License-Identifier: BSD-2-Clause */

/* Adds up a file's samples by stack, and derives further events from them. */

#include <sys/param.h>

#include <string.h>

#include "pmcctl/datafile/sample_reader.h"

/* Samples are first summed under this key, which is shorter than a stack. */
struct place {
	uint32_t event, task, chain, cpu;
};

struct loader {
	struct sample_reader *samples;
	struct profile *profile;
	struct hash_table sums;		   /* of costs, by place */
	uint32_t (*derived)[DETAIL_KINDS]; /* by event; 0 until there is one */
	uint32_t clock, wall_time;	   /* events, or NO_ID */
	uint32_t off_cpu_frame;
};

static _Noreturn void
overflow(const struct loader *loader)
{
	die("%s is corrupt: its totals overflow",
	    loader->samples->reader->name);
}

static uint32_t
add_derived(struct profile *profile, const char *name, const char *unit)
{
	uint32_t id = profile_add_event(profile, name, unit);

	profile->events[id].derived = true;
	return (id);
}

/* Wall time is the time on a CPU, by the first clock, plus the waits. */
static void
add_wall_time(struct loader *loader)
{
	struct object markers = { .kind = OBJECT_MARKER,
		.path = "",
		.build_id = "",
		.named = true,
		.fd = -1 };
	struct profile *profile = loader->profile;
	uint32_t off_cpu = loader->samples->off_cpu;

	loader->clock = loader->wall_time = NO_ID;
	for (uint32_t id = loader->samples->nevents; id-- > 0;)
		if (id != off_cpu &&
		    strcmp(profile->events[id].unit, "ns") == 0)
			loader->clock = id;
	if (off_cpu == NO_ID || loader->clock == NO_ID)
		return;
	loader->wall_time = add_derived(profile, EVENT_WALL_TIME, "ns");
	profile->events[loader->wall_time].uneven = true;
	loader->off_cpu_frame = profile_add_frame(
	    profile, profile_add_object(profile, &markers), MARKER_OFF_CPU);
}

/* "kept" is the part of the whole weight that passed the filter. */
static void
add(struct loader *loader, const struct place *place, struct cost kept,
    uint64_t whole)
{
	struct event *event = &loader->profile->events[place->event];
	struct cost *sum;

	event->filtered_out += whole - kept.weight;
	if (kept.count == 0)
		return;
	sum = hash_at(&loader->sums, place, sizeof(*place));
	if (kept.weight > UINT64_MAX - sum->weight)
		overflow(loader);
	event->uneven |= sum->weight != sum->count * kept.weight;
	cost_add(sum, kept);
}

static void
add_details(struct loader *loader, const struct sample *sample,
    struct place place, bool passed)
{
	struct profile *profile = loader->profile;

	for (size_t i = 0; i < DETAIL_KINDS; i++) {
		const struct detail_kind *kind = &detail_kinds[i];
		uint32_t *id = &loader->derived[sample->event][i];
		uint64_t weight =
		    kind->flag != 0 ? 1 : sample->detail[kind->detail];

		if (kind->address || !sample_has_detail(sample, kind))
			continue;
		if (*id == 0)
			*id = add_derived(profile,
			    profile_format(profile, "%s.%s",
				profile->events[sample->event].name,
				kind->name),
			    "");
		place.event = *id;
		add(loader, &place,
		    (struct cost){ passed, passed ? weight : 0 }, weight);
	}
}

static void
sum_samples(
    struct loader *loader, const struct profile_filter *filter, bool by_cpu)
{
	struct sample sample;

	samples_rewind(loader->samples);
	while (samples_next(loader->samples, &sample)) {
		struct place place = { sample.event, sample.task, sample.chain,
			by_cpu ? sample.cpu : UNKNOWN };
		uint64_t whole = sample.period;
		bool passed = samples_filter(loader->samples, filter, &sample);

		add(loader, &place,
		    (struct cost){ passed, passed ? sample.period : 0 }, whole);
		if (sample.details != 0)
			add_details(loader, &sample, place, passed);
	}
}

static void
charge(struct loader *loader, uint32_t id, struct stack *stack)
{
	const struct place *place = hash_key(&loader->sums, id);
	struct cost cost = *(struct cost *)hash_value(&loader->sums, id);
	struct task task = loader->samples->records->tasks[place->task];
	size_t depth =
	    samples_chain(loader->samples, place->chain, stack->frames);
	bool waits = place->event == loader->samples->off_cpu;

	task.cpu = place->cpu;
	stack->task = profile_add_task(loader->profile, &task);
	stack->event = place->event;
	if (profile_charge(loader->profile, stack, depth, cost) == -1)
		overflow(loader);
	if (loader->wall_time == NO_ID ||
	    (!waits && place->event != loader->clock))
		return;
	if (waits) {
		depth = MIN(depth + 1, STACK_DEPTH_MAX);
		memmove(stack->frames + 1, stack->frames,
		    (depth - 1) * sizeof(*stack->frames));
		stack->frames[0] = loader->off_cpu_frame;
	}
	stack->event = loader->wall_time;
	if (profile_charge(loader->profile, stack, depth, cost) == -1)
		overflow(loader);
}

void
samples_load(struct sample_reader *samples, const struct profile_filter *filter,
    bool by_cpu)
{
	struct profile *profile = samples->records->profile;
	struct loader loader = { .samples = samples,
		.profile = profile,
		.sums = HASH_OF(struct cost),
		.derived = must(
		    calloc(samples->nevents + 1, sizeof(*loader.derived))) };
	struct stack *stack = must(
	    malloc(sizeof(*stack) + STACK_DEPTH_MAX * sizeof(*stack->frames)));

	if (samples->off_cpu != NO_ID)
		profile->events[samples->off_cpu].waits = true;
	add_wall_time(&loader);
	sum_samples(&loader, filter, by_cpu);
	for (uint32_t id = 0; id < loader.sums.count; id++)
		charge(&loader, id, stack);
	if (loader.wall_time != NO_ID)
		profile->events[loader.wall_time].filtered_out =
		    profile->events[loader.clock].filtered_out +
		    profile->events[samples->off_cpu].filtered_out;
	hash_free(&loader.sums);
	free(loader.derived);
	free(stack);
}
