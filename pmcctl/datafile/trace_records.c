/* SPDX-License-Identifier: BSD-2-Clause */

/* Encodes and decodes a trace's steps: calls, returns, gaps and resumptions. */

#include <assert.h>

#include "pmcctl/datafile/trace_records.h"

/* A step starts with a number that holds these three, from the lowest bit. */
#define KIND_BITS 2
#define KNOWN_BITS TRACE_SHM_COUNTERS
#define LEVEL_SHIFT (KIND_BITS + KNOWN_BITS)

void
steps_begin(struct writer *writer, uint32_t thread)
{
	assert(writer->fields.size == 0);
	put_number(&writer->fields, thread);
}

void
steps_put(struct writer *writer, const struct step *step)
{
	uint64_t numbers[3 + TRACE_EVENTS], *next = numbers;

	assert(step->kind < STEP_VOID && (step->known & 1) != 0);
	*next++ = step->kind | step->known >> 1 << KIND_BITS |
	    step->level << LEVEL_SHIFT;
	if (step_enters(step->kind)) {
		*next++ = step->callee;
		*next++ = step->caller;
	}
	for (unsigned i = 0; step->known >> i != 0; i++)
		if ((step->known >> i & 1) != 0)
			*next++ = step->since[i];
	put_numbers(&writer->fields, numbers, (size_t)(next - numbers));
}

void
steps_end(struct writer *writer)
{
	writer_add(writer, RECORD_STEPS);
}

void
steps_get(struct cursor *in, const struct profile *profile, struct step *step)
{
	uint64_t first = get_below(in, (TRACE_SHM_LEVELS + 2) << LEVEL_SHIFT);

	step->kind = first & ((1 << KIND_BITS) - 1);
	step->known = (first >> KIND_BITS & ((1 << KNOWN_BITS) - 1)) << 1 | 1;
	step->level = (uint32_t)(first >> LEVEL_SHIFT);
	if (step_enters(step->kind)) {
		step->callee = (uint32_t)get_below(in, profile->frames.count);
		step->caller = (uint32_t)get_below(in, profile->frames.count);
	}
	for (int i = 0; i < TRACE_EVENTS; i++)
		step->since[i] =
		    (step->known >> i & 1) != 0 ? get_number(in) : 0;
	if (profile->nevents > TRACE_EVENTS ||
	    step->known >> profile->nevents != 0)
		in->failed = true;
}
