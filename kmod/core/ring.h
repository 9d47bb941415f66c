/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* The writing end of one CPU's ring.  One writer at a time, at any level. */

#ifndef PMCD_KMOD_RING_H
#define PMCD_KMOD_RING_H

#include "../os.h"

/* The module's private copy of every field that the daemon could overwrite. */
struct pmk_writer {
	struct pmk_ring *ring; /* NULL until there is one */
	uint64_t size;
	uint64_t head;
	uint64_t lost;
	bool losing;
};

int pmk_ring_make(struct pmk_writer *, uint32_t size);

/* Call this only when nothing can write to the ring. */
void pmk_ring_free(struct pmk_writer *);

/*
 * Returns room for a record, with its size set, or NULL.  Then publish it, with
 * that size or with a smaller one that has been stored in it.
 */
void *pmk_ring_reserve(struct pmk_writer *, uint16_t size);
void pmk_ring_publish(struct pmk_writer *, uint16_t size);

#endif
