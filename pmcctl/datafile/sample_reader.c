/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads the records of a sampled profile, and applies a filter to samples. */

#include <assert.h>
#include <string.h>

#include "pmcctl/datafile/sample_reader.h"
#include "pmcctl/text/grid.h"

const struct detail_kind detail_kinds[] = {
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

static_assert(nitems(detail_kinds) == DETAIL_KINDS, "count the details");

/* What the filter made of a chain. */
enum verdict {
	UNTRIED,
	PASSED,
	REJECTED
};

struct verdicts {
	enum verdict running, waiting;
};

bool
sample_has_detail(const struct sample *sample, const struct detail_kind *kind)
{
	return ((sample->details >> kind->detail & 1) != 0 &&
	    (sample->detail[kind->detail] & kind->flag) == kind->flag);
}

/* Chains stay as the file encodes them, which takes half the memory or less. */
static void
get_chain(struct sample_reader *samples, struct cursor *in)
{
	struct profile *profile = samples->records->profile;
	const unsigned char *start = in->at;
	size_t depth = get_below(in, STACK_DEPTH_MAX + 1);
	uint32_t known = samples->chains.count;

	for (size_t i = 0; i < depth; i++)
		get_below(in, profile->frames.count);
	if (depth == 0 ||
	    hash_add(&samples->chains, start, (size_t)(in->at - start)) !=
		known)
		in->failed = true;
	profile->has_callers |= depth > 1;
}

size_t
samples_chain(const struct sample_reader *samples, uint32_t chain,
    uint32_t frames[STACK_DEPTH_MAX])
{
	const unsigned char *start = hash_key(&samples->chains, chain);
	struct cursor in = { .at = start,
		.end = start + hash_key_size(&samples->chains, chain) };
	size_t depth = get_number(&in);

	for (size_t i = 0; i < depth; i++)
		frames[i] = (uint32_t)get_number(&in);
	return (depth);
}

static void
get_sample(
    struct sample_reader *samples, struct cursor *in, struct sample *sample)
{
	sample->event = get_below(in, samples->nevents);
	sample->task = get_below(in, samples->records->ntasks);
	sample->chain = get_below(in, samples->chains.count);
	sample->time_ns = samples->time_ns += get_number(in);
	sample->cpu = get_u32(in);
	sample->period = get_number(in);
	sample->details = get_u32(in);
	for (int i = 0; i < PROTO_DETAILS; i++)
		sample->detail[i] =
		    (sample->details >> i & 1) != 0 ? get_number(in) : 0;
}

/* A wait lasts for its period, and any other sample is of an instant. */
static uint64_t
length_of(const struct sample_reader *samples, const struct sample *sample)
{
	return (sample->event == samples->off_cpu && sample->period > 0 ?
		sample->period :
		1);
}

static void
get_loss(struct sample_reader *samples, struct cursor *in)
{
	uint32_t event = get_below(in, samples->nevents);
	struct sample_loss *loss =
	    hash_at(&samples->losses, &event, sizeof(event));

	loss->lost += get_number(in);
	loss->throttled += get_number(in);
}

struct sample_loss
samples_loss(struct sample_reader *samples, uint32_t event)
{
	return (*(struct sample_loss *)hash_at(
	    &samples->losses, &event, sizeof(event)));
}

void
samples_note_losses(struct sample_reader *samples)
{
	struct profile *profile = samples->records->profile;

	for (uint32_t id = 0; id < profile->nevents; id++) {
		struct sample_loss loss = samples_loss(samples, id);
		const char *name = profile->events[id].name;

		if (loss.lost > 0)
			profile_note(profile,
			    "%s samples of %s were lost, and are in no "
			    "share; record at a lower rate",
			    NUMBER(loss.lost, 0), name);
		if (loss.throttled > 0)
			profile_note(profile,
			    "sampling of %s was throttled %s times; "
			    "record at a lower rate",
			    name, NUMBER(loss.throttled, 0));
	}
}

static void
get_other(struct sample_reader *samples, uint64_t type, struct cursor *in)
{
	const struct profile *profile = samples->records->profile;

	records_get(samples->records, type, in);
	for (; samples->nevents < profile->nevents; samples->nevents++)
		if (strcmp(profile->events[samples->nevents].name,
			EVENT_OFF_CPU) == 0)
			samples->off_cpu = samples->nevents;
}

void
samples_scan(struct sample_reader *samples, struct records *records,
    struct reader *reader)
{
	struct sample sample;
	struct cursor in;
	uint64_t type;

	*samples = (struct sample_reader){ .records = records,
		.reader = reader,
		.chains = HASH_OF(struct verdicts),
		.losses = HASH_OF(struct sample_loss),
		.off_cpu = NO_ID };
	records->profile->observations = "samples";
	samples_rewind(samples);
	while (reader_next(reader, &type, &in)) {
		if (type == RECORD_SAMPLE) {
			get_sample(samples, &in, &sample);
			time_span_extend(&samples->span, sample.time_ns,
			    length_of(samples, &sample));
		} else if (type == RECORD_CHAIN) {
			get_chain(samples, &in);
		} else if (type == RECORD_LOSS) {
			get_loss(samples, &in);
		} else {
			get_other(samples, type, &in);
		}
		if (in.failed)
			reader_refuse(reader, "has a malformed record");
	}
}

void
samples_rewind(struct sample_reader *samples)
{
	reader_rewind(samples->reader);
	samples->time_ns = 0;
}

bool
samples_next(struct sample_reader *samples, struct sample *sample)
{
	struct cursor in;
	uint64_t type;

	while (reader_next(samples->reader, &type, &in)) {
		if (type != RECORD_SAMPLE)
			continue;
		get_sample(samples, &in, sample);
		if (in.failed)
			reader_refuse(
			    samples->reader, "has a malformed record");
		return (true);
	}
	return (false);
}

static bool
chain_passes(struct sample_reader *samples, const struct profile_filter *filter,
    const struct sample *sample)
{
	struct verdicts *both = hash_value(&samples->chains, sample->chain);
	bool is_wait = sample->event == samples->off_cpu;
	enum verdict *verdict = is_wait ? &both->waiting : &both->running;
	uint32_t frames[STACK_DEPTH_MAX];

	if (*verdict == UNTRIED)
		*verdict = filter_passes_stack(filter, frames,
			       samples_chain(samples, sample->chain, frames),
			       is_wait) ?
		    PASSED :
		    REJECTED;
	return (*verdict == PASSED);
}

bool
samples_filter(struct sample_reader *samples,
    const struct profile_filter *filter, struct sample *sample)
{
	uint64_t length = length_of(samples, sample), within;

	if (!filter->active)
		return (true);
	if ((within = filter_time(filter, sample->time_ns, length)) == 0 ||
	    !filter_passes_task(
		filter, &samples->records->tasks[sample->task]) ||
	    !filter_passes_cpu(filter, sample->cpu) ||
	    !chain_passes(samples, filter, sample))
		return (false);
	if (within < length)
		sample->period = within;
	return (true);
}

void
samples_close(struct sample_reader *samples)
{
	hash_free(&samples->chains);
	hash_free(&samples->losses);
}
