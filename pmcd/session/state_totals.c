/* SPDX-License-Identifier: BSD-2-Clause */

/* Every field is a 64-bit word in x86's byte order. */

#include <string.h>

#include "session/state_totals.h"

#define EARLIER_GAP "part of it went unmeasured before pmcd last restarted"

struct cell {
	uint64_t value, raw, enabled_ns, running_ns, gaps;
	double variance;
};

struct record {
	uint64_t checksum; /* of all that follows */
	uint64_t serial;
	struct state_mark mark;
	struct cell cells[];
};

_Static_assert(sizeof(struct record) == 64 && sizeof(struct cell) == 48,
    "the format is fixed; a change needs a new version");

/* FNV-1a, which is enough to tell a torn write. */
uint64_t
record_checksum(const void *bytes, size_t len)
{
	uint64_t sum = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < len; i++)
		sum = (sum ^ ((const unsigned char *)bytes)[i]) *
		    UINT64_C(0x100000001b3);
	return (sum);
}

size_t
record_size(size_t cells)
{
	return (sizeof(struct record) + cells * sizeof(struct cell));
}

static uint64_t
checksum_of(const struct record *record, size_t cells)
{
	return (record_checksum(
	    &record->serial, record_size(cells) - sizeof(record->checksum)));
}

void
record_pack(uint64_t *words, uint64_t serial, const struct state_mark *mark,
    const struct count *counts, size_t cells, size_t stride)
{
	struct record *record = (struct record *)words;

	record->serial = serial;
	record->mark = *mark;
	for (size_t i = 0; i < cells; i++) {
		const struct count *t = &counts[i * stride];

		record->cells[i] =
		    (struct cell){ t->value, t->raw, t->enabled_ns,
			    t->running_ns, t->gaps, t->variance + t->edge };
	}
	record->checksum = checksum_of(record, cells);
}

uint64_t
record_check(const uint64_t *words, size_t cells)
{
	const struct record *record = (const struct record *)words;

	return (record->checksum == checksum_of(record, cells) ?
		record->serial :
		0);
}

void
record_unpack(const uint64_t *words, struct state_mark *mark,
    struct count *counts, size_t cells, size_t stride)
{
	const struct record *record = (const struct record *)words;

	*mark = record->mark;
	for (size_t i = 0; i < cells; i++) {
		const struct cell *c = &record->cells[i];

		counts[i * stride] = (struct count){ .value = c->value,
			.raw = c->raw,
			.enabled_ns = c->enabled_ns,
			.running_ns = c->running_ns,
			.variance = c->variance,
			.gaps = (uint32_t)c->gaps,
			.gap = c->gaps > 0 ? EARLIER_GAP : NULL };
	}
}
