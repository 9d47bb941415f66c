/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes, loads and dumps the records of a sampled profile. */

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/datafile/sample_records.h"
#include "pmcctl/text/escape.h"
#include "pmcctl/text/grid.h"

/* The details of a sample.  Each becomes an event, such as "ibs-op.l1-miss". */
static const struct detail_kind {
	const char *name;
	enum pmcd_detail detail;
	unsigned flag; /* or 0 for a detail that is an amount or an address */
	bool address;
} detail_kinds[] = {
	{ "latency", PMCD_DETAIL_LATENCY, 0, false },
	{ "miss-latency", PMCD_DETAIL_MISS_LATENCY, 0, false },
	{ "data-address", PMCD_DETAIL_DATA_ADDRESS, 0, true },
	{ "branch-target", PMCD_DETAIL_BRANCH_TARGET, 0, true },
	{ "load", PMCD_DETAIL_FLAGS, PMCD_SAMPLE_LOAD, false },
	{ "store", PMCD_DETAIL_FLAGS, PMCD_SAMPLE_STORE, false },
	{ "l1-miss", PMCD_DETAIL_FLAGS, PMCD_SAMPLE_L1_MISS, false },
	{ "l2-miss", PMCD_DETAIL_FLAGS, PMCD_SAMPLE_L2_MISS, false },
	{ "l3-miss", PMCD_DETAIL_FLAGS, PMCD_SAMPLE_L3_MISS, false },
	{ "l1-tlb-miss", PMCD_DETAIL_FLAGS, PMCD_SAMPLE_L1_TLB_MISS, false },
	{ "l2-tlb-miss", PMCD_DETAIL_FLAGS, PMCD_SAMPLE_L2_TLB_MISS, false },
	{ "branch", PMCD_DETAIL_FLAGS, PMCD_SAMPLE_BRANCH, false },
	{ "taken", PMCD_DETAIL_FLAGS, PMCD_SAMPLE_TAKEN, false },
	{ "mispredicted", PMCD_DETAIL_FLAGS, PMCD_SAMPLE_MISPREDICTED, false },
	{ "return", PMCD_DETAIL_FLAGS, PMCD_SAMPLE_RETURN, false },
	{ "completed", PMCD_DETAIL_FLAGS, PMCD_SAMPLE_COMPLETED, false },
};

struct event_state {
	uint64_t lost, throttled;
	uint32_t
	    derived[nitems(detail_kinds)]; /* event ids; 0 until there is one */
};

struct loader {
	struct records *records;
	struct samples samples;
	struct hash_table states; /* by event id */
	struct stack *stack;
	bool by_cpu;
	FILE *dump;
};

uint32_t
samples_put_chain(struct writer *writer, struct samples *samples,
    const uint32_t *frames, size_t depth)
{
	uint32_t known = samples->chains.count;
	uint32_t id =
	    hash_add(&samples->chains, frames, depth * sizeof(*frames));

	if (id == known) {
		put_number(&writer->fields, depth);
		for (size_t i = 0; i < depth; i++)
			put_number(&writer->fields, frames[i]);
		writer_add(writer, RECORD_CHAIN);
	}
	return (id);
}

static void
get_chain(struct loader *loader, struct cursor *in)
{
	struct hash_table *chains = &loader->samples.chains;
	uint32_t *frames = loader->stack->frames, known = chains->count;
	size_t depth = get_below(in, STACK_DEPTH_MAX + 1);

	for (size_t i = 0; i < depth; i++)
		frames[i] =
		    get_below(in, loader->records->profile->frames.count);
	if (depth == 0 ||
	    hash_add(chains, frames, depth * sizeof(*frames)) != known)
		in->failed = true;
}

void
samples_put(
    struct writer *writer, struct samples *samples, const struct sample *sample)
{
	put_number(&writer->fields, sample->event);
	put_number(&writer->fields, sample->task);
	put_number(&writer->fields, sample->chain);
	put_number(&writer->fields, sample->time_ns - samples->time_ns);
	put_number(&writer->fields, sample->cpu);
	put_number(&writer->fields, sample->period);
	put_number(&writer->fields, sample->details);
	for (int i = 0; i < PROTO_DETAILS; i++)
		if ((sample->details >> i & 1) != 0)
			put_number(&writer->fields, sample->detail[i]);
	writer_add(writer, RECORD_SAMPLE);
	samples->time_ns = sample->time_ns;
}

static void
get_sample(struct loader *loader, struct cursor *in, struct sample *sample)
{
	sample->event = get_below(in, loader->records->profile->nevents);
	sample->task = get_below(in, loader->records->ntasks);
	sample->chain = get_below(in, loader->samples.chains.count);
	sample->time_ns = loader->samples.time_ns += get_number(in);
	sample->cpu = get_u32(in);
	sample->period = get_number(in);
	sample->details = get_u32(in);
	for (int i = 0; i < PROTO_DETAILS; i++)
		sample->detail[i] =
		    (sample->details >> i & 1) != 0 ? get_number(in) : 0;
}

void
samples_put_loss(
    struct writer *writer, uint32_t event, uint64_t lost, uint64_t throttled)
{
	put_number(&writer->fields, event);
	put_number(&writer->fields, lost);
	put_number(&writer->fields, throttled);
	writer_add(writer, RECORD_LOSS);
}

static struct event_state *
state_of(struct loader *loader, uint32_t event)
{
	return (hash_at(&loader->states, &event, sizeof(event)));
}

static void
get_loss(struct loader *loader, struct cursor *in)
{
	struct event_state *state =
	    state_of(loader, get_below(in, loader->records->profile->nevents));

	state->lost += get_number(in);
	state->throttled += get_number(in);
}

static bool
shows(const struct sample *sample, const struct detail_kind *detail_kind)
{
	return ((sample->details >> detail_kind->detail & 1) != 0 &&
	    (sample->detail[detail_kind->detail] & detail_kind->flag) ==
		detail_kind->flag);
}

static uint32_t
derived_event(struct loader *loader, uint32_t event, size_t detail_kind)
{
	struct profile *profile = loader->records->profile;
	uint32_t *id = &state_of(loader, event)->derived[detail_kind];

	if (*id == 0) {
		*id = profile_add_event(profile,
		    profile_format(profile, "%s.%s",
			profile->events[event].name,
			detail_kinds[detail_kind].name),
		    "");
		profile->events[*id].derived = true;
	}
	return (*id);
}

static int
charge(struct loader *loader, const struct sample *sample)
{
	struct profile *profile = loader->records->profile;
	struct task task = loader->records->tasks[sample->task];
	struct stack *stack = loader->stack;
	size_t size = hash_key_size(&loader->samples.chains, sample->chain);
	size_t depth = size / sizeof(stack->frames[0]);
	int result;

	if (loader->by_cpu)
		task.cpu = sample->cpu;
	stack->event = sample->event;
	stack->task = profile_add_task(profile, &task);
	memcpy(stack->frames, hash_key(&loader->samples.chains, sample->chain),
	    size);
	result = profile_charge(
	    profile, stack, depth, (struct cost){ 1, sample->period });
	for (size_t i = 0; i < nitems(detail_kinds) && sample->details != 0;
	     i++) {
		const struct detail_kind *detail_kind = &detail_kinds[i];

		if (detail_kind->address || !shows(sample, detail_kind))
			continue;
		stack->event = derived_event(loader, sample->event, i);
		result |= profile_charge(profile, stack, depth,
		    (struct cost){ 1,
			detail_kind->flag != 0 ?
			    1 :
			    sample->detail[detail_kind->detail] });
	}
	return (result);
}

static json_t *
dump_details(const struct sample *sample)
{
	json_t *details = must(json_object());

	for (size_t i = 0; i < nitems(detail_kinds); i++) {
		const struct detail_kind *detail_kind = &detail_kinds[i];
		uint64_t value = sample->detail[detail_kind->detail];
		char key[32];
		json_t *json;

		if (!shows(sample, detail_kind))
			continue;
		strlcpy(key, detail_kind->name, sizeof(key));
		for (char *dash = key; (dash = strchr(dash, '-')) != NULL;)
			*dash = '_';
		if (detail_kind->address)
			json = json_sprintf("0x%" PRIx64, value);
		else
			json = detail_kind->flag != 0 ? json_true() :
							text_json_count(value);
		json_object_set_new(details, key, json);
	}
	return (details);
}

static json_t *
dump_chain(struct loader *loader, uint32_t chain)
{
	const struct profile *profile = loader->records->profile;
	const uint32_t *ids = hash_key(&loader->samples.chains, chain);
	size_t size = hash_key_size(&loader->samples.chains, chain);
	json_t *frames = must(json_array());

	for (size_t i = 0; i < size / sizeof(*ids); i++) {
		const struct frame *frame = profile_frame(profile, ids[i]);

		json_array_append_new(frames,
		    json_pack("{so so so}", "function",
			text_json(frame->function), "library",
			text_json(
			    object_name(&profile->objects[frame->object])),
			"address", json_sprintf("0x%" PRIx64, frame->address)));
	}
	return (frames);
}

static int
dump(struct loader *loader, const struct sample *sample)
{
	const struct profile *profile = loader->records->profile;
	const struct task *task = &loader->records->tasks[sample->task];

	text_json_line(loader->dump,
	    json_pack("{so so si si si so so so so*}", "time_ns",
		text_json_count(sample->time_ns), "event",
		text_json(profile->events[sample->event].name), "cpu",
		(int)sample->cpu, "pid", (int)task->pid, "tid", (int)task->tid,
		"command", text_json(hash_key(&profile->texts, task->name)),
		"period", text_json_count(sample->period), "stack",
		dump_chain(loader, sample->chain), "details",
		sample->details != 0 ? dump_details(sample) : NULL));
	return (0);
}

static void
note_losses(struct loader *loader)
{
	struct profile *profile = loader->records->profile;

	for (uint32_t id = 0; id < profile->nevents; id++) {
		const struct event_state *state = state_of(loader, id);
		const char *name = profile->events[id].name;

		if (state->lost > 0)
			profile_note(profile,
			    "%s samples of %s were lost, and are in no "
			    "share; record at a lower rate",
			    NUMBER(state->lost, 0), name);
		if (state->throttled > 0)
			profile_note(profile,
			    "sampling of %s was throttled %s times; "
			    "record at a lower rate",
			    name, NUMBER(state->throttled, 0));
	}
}

static void
read_all(struct loader *loader, struct reader *reader)
{
	struct sample sample;
	struct cursor in;
	uint64_t type;

	loader->states = HASH_OF(struct event_state);
	loader->stack = must(malloc(sizeof(*loader->stack) +
	    STACK_DEPTH_MAX * sizeof(loader->stack->frames[0])));
	reader_rewind(reader);
	while (reader_next(reader, &type, &in)) {
		if (type == RECORD_SAMPLE) {
			get_sample(loader, &in, &sample);
			in.failed = in.failed ||
			    (loader->dump != NULL ? dump : charge)(
				loader, &sample) == -1;
		} else if (type == RECORD_CHAIN) {
			get_chain(loader, &in);
		} else if (type == RECORD_LOSS && loader->dump == NULL) {
			get_loss(loader, &in);
		} else if (loader->dump == NULL) {
			records_get(loader->records, type, &in);
		}
		if (in.failed)
			reader_refuse(reader, "has a malformed record");
	}
	note_losses(loader);
	free(loader->stack);
	hash_free(&loader->states);
	hash_free(&loader->samples.chains);
}

void
samples_load(struct records *records, struct reader *reader, bool by_cpu)
{
	records->profile->observations = "samples";
	read_all(
	    &(struct loader){ .records = records, .by_cpu = by_cpu }, reader);
}

void
samples_dump(struct records *records, struct reader *reader, FILE *out)
{
	read_all(&(struct loader){ .records = records, .dump = out }, reader);
}
