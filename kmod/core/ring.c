/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Writes records to the per-CPU rings that the daemon maps. */

#include "ring.h"

int
pmk_ring_make(struct pmk_writer *writer, uint32_t size)
{
	struct pmk_ring *ring;

	if (size < PMK_RING_MIN || size > PMK_RING_MAX ||
	    (size & (size - 1)) != 0)
		return (EINVAL);
	if (writer->ring != NULL)
		return (EEXIST);
	if ((ring = pmk_os_ring_alloc(PMK_RING_DATA + size)) == NULL)
		return (ENOMEM);
	writer->size = size;
	__atomic_store_n(&writer->ring, ring, __ATOMIC_RELEASE);
	return (0);
}

void
pmk_ring_free(struct pmk_writer *writer)
{
	if (writer->ring != NULL)
		pmk_os_ring_free(writer->ring, PMK_RING_DATA + writer->size);
	memset(writer, 0, sizeof(*writer));
}

/* The address depends on the module's own head alone, never on the tail. */
static struct pmk_record *
at_head(const struct pmk_writer *writer, uint16_t size)
{
	struct pmk_record *record = (void *)((char *)writer->ring +
	    PMK_RING_DATA + (writer->head & (writer->size - 1)));

	*record = (struct pmk_record){ .type = PMK_RECORD_PAD, .size = size };
	return (record);
}

void *
pmk_ring_reserve(struct pmk_writer *writer, uint16_t size)
{
	struct pmk_ring *ring =
	    __atomic_load_n(&writer->ring, __ATOMIC_ACQUIRE);
	uint64_t used, pad;

	if (ring == NULL)
		return (NULL);
	/* Acquire: the daemon has finished with all that is behind the tail. */
	used = writer->head - __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
	pad = writer->size - (writer->head & (writer->size - 1));
	if (pad >= size)
		pad = 0;
	if (pad + size > writer->size || used > writer->size - pad - size) {
		__atomic_store_n(&ring->lost, ++writer->lost, __ATOMIC_RELAXED);
		if (!writer->losing)
			pmk_os_wake();
		writer->losing = true;
		return (NULL);
	}
	writer->losing = false;
	if (pad != 0) {
		at_head(writer, pad);
		pmk_ring_publish(writer, pad);
	}
	return (at_head(writer, size));
}

void
pmk_ring_publish(struct pmk_writer *writer, uint16_t size)
{
	uint64_t before = writer->head;

	writer->head += size;
	/* Release: the record is whole before the daemon can see it. */
	__atomic_store_n(&writer->ring->head, writer->head, __ATOMIC_RELEASE);
	if ((before ^ writer->head) >= writer->size / 4)
		pmk_os_wake();
}
