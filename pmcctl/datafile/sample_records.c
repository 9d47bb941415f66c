/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes the records of a sampled profile. */

#include "pmcctl/datafile/sample_records.h"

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

void
samples_put_loss(
    struct writer *writer, uint32_t event, uint64_t lost, uint64_t throttled)
{
	put_number(&writer->fields, event);
	put_number(&writer->fields, lost);
	put_number(&writer->fields, throttled);
	writer_add(writer, RECORD_LOSS);
}
