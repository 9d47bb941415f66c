/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Packs and unpacks the totals in a state file.  Every field is a 64-bit word
 * in the machine's byte order.
 */

#include <string.h>

#include "session/state_totals.h"

#define EARLIER_GAP "part of it went unmeasured before pmcd last restarted"

struct cell {
	uint64_t value, raw, enabled_ns, running_ns, gaps;
	double variance;
};

struct totals {
	uint64_t checksum; /* of all that follows */
	uint64_t serial;
	struct state_status status;
	struct cell cells[];
};

_Static_assert(sizeof(struct totals) == 64 && sizeof(struct cell) == 48,
    "the format is fixed; a change needs a new version");

/* FNV-1a, which is enough to tell a torn write. */
uint64_t
totals_checksum(const void *bytes, size_t len)
{
	uint64_t sum = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < len; i++)
		sum = (sum ^ ((const unsigned char *)bytes)[i]) *
		    UINT64_C(0x100000001b3);
	return (sum);
}

size_t
totals_size(size_t cells)
{
	return (sizeof(struct totals) + cells * sizeof(struct cell));
}

static uint64_t
checksum_of(const struct totals *totals, size_t cells)
{
	return (totals_checksum(
	    &totals->serial, totals_size(cells) - sizeof(totals->checksum)));
}

void
totals_pack(uint64_t *words, uint64_t serial, const struct state_status *status,
    const struct count *counts, size_t cells, size_t stride)
{
	struct totals *totals = (struct totals *)words;

	totals->serial = serial;
	totals->status = *status;
	for (size_t i = 0; i < cells; i++) {
		const struct count *t = &counts[i * stride];

		totals->cells[i] =
		    (struct cell){ t->value, t->raw, t->enabled_ns,
			    t->running_ns, t->gaps, t->variance + t->edge };
	}
	totals->checksum = checksum_of(totals, cells);
}

uint64_t
totals_check(const uint64_t *words, size_t cells)
{
	const struct totals *totals = (const struct totals *)words;

	return (totals->checksum == checksum_of(totals, cells) ?
		totals->serial :
		0);
}

void
totals_unpack(const uint64_t *words, struct state_status *status,
    struct count *counts, size_t cells, size_t stride)
{
	const struct totals *totals = (const struct totals *)words;

	*status = totals->status;
	for (size_t i = 0; i < cells; i++) {
		const struct cell *c = &totals->cells[i];

		counts[i * stride] = (struct count){ .value = c->value,
			.raw = c->raw,
			.enabled_ns = c->enabled_ns,
			.running_ns = c->running_ns,
			.variance = c->variance,
			.gaps = (uint32_t)c->gaps,
			.gap = c->gaps > 0 ? EARLIER_GAP : NULL };
	}
}

void
totals_set_epoch(uint64_t *words, size_t cells, uint64_t epoch)
{
	struct totals *totals = (struct totals *)words;

	if (totals_check(words, cells) == 0)
		return;
	totals->status.epoch = epoch;
	totals->checksum = checksum_of(totals, cells);
}
