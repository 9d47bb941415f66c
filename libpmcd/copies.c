/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Takes stack copies out of the memory that proto/stack_copy.h lays out.  They
 * are moved into their message as it arrives, so a caller may keep messages for
 * as long as it likes, and free them in any order.
 */

#include <sys/mman.h>
#include <sys/stat.h>

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libpmcd/copies.h"
#include "proto/stack_copy.h"

#define SAME(name) _Static_assert((int)PMCD_##name == (int)PROTO_##name, #name)
SAME(STACK_COPY_MAX);
SAME(ABI_X86_64);
SAME(ABI_I386);
SAME(ABI_ARM64);
SAME(ABI_ARM);

/* The daemon is told once this much has been taken, or a quarter of a ring. */
#define RELEASE_BYTES ((uint64_t)256 << 10)

struct mapped_ring {
	SLIST_ENTRY(mapped_ring) link;
	uint64_t session;
	const char *memory;
	size_t size;
	uint64_t unreleased; /* bytes that have been taken */
};

static int
map(struct mapped_ring *ring, const struct passed_fds *passed)
{
	struct stat st;

	errno = EMFILE;
	if (passed->count != 1 || fstat(passed->fds[0], &st) == -1)
		return (-1);
	ring->size = (size_t)st.st_size;
	ring->memory =
	    mmap(NULL, ring->size, PROT_READ, MAP_SHARED, passed->fds[0], 0);
	return (ring->memory == MAP_FAILED ? -1 : 0);
}

int
libpmcd_copies_map(
    struct copy_rings *rings, uint64_t session, struct passed_fds *passed)
{
	struct mapped_ring *ring = calloc(1, sizeof(*ring));
	int error = ring != NULL && map(ring, passed) == 0 ? 0 : errno;

	libpmcd_passed_fds_close(passed);
	if (ring == NULL || error != 0) {
		free(ring);
		errno = error;
		return (-1);
	}
	ring->session = session;
	SLIST_INSERT_HEAD(rings, ring, link);
	return (0);
}

static struct mapped_ring *
find(const struct copy_rings *rings, uint64_t session)
{
	struct mapped_ring *ring;

	SLIST_FOREACH(ring, rings, link)
		if (ring->session == session)
			break;
	return (ring);
}

void
libpmcd_copies_unmap(struct copy_rings *rings, uint64_t session)
{
	struct mapped_ring *ring = find(rings, session);

	if (ring == NULL)
		return;
	SLIST_REMOVE(rings, ring, mapped_ring, link);
	munmap((void *)ring->memory, ring->size);
	free(ring);
}

void
libpmcd_copies_unmap_all(struct copy_rings *rings)
{
	while (!SLIST_EMPTY(rings))
		libpmcd_copies_unmap(rings, SLIST_FIRST(rings)->session);
}

/* Returns the bytes that the copies take, or 0 if they cannot be the ring's. */
static size_t
total_length(const struct mapped_ring *ring, const struct records *records)
{
	size_t total = 0;

	for (size_t i = 0; i < records->nplaces; i++) {
		const struct copy_reference *place = &records->places[i];

		if (place->length < sizeof(struct proto_stack_copy) ||
		    place->length % sizeof(uint64_t) != 0 ||
		    place->length > ring->size - total ||
		    place->length > ring->size - place->position % ring->size)
			return (0);
		total += place->length;
	}
	return (total);
}

static bool
decode(const struct proto_stack_copy *from, uint64_t length,
    struct pmcd_stack_copy *to)
{
	if (proto_stack_copy_length(from) > length ||
	    (from->nregisters < PROTO_REGISTERS_MAX &&
		from->known >> from->nregisters != 0))
		return (false);
	*to = (struct pmcd_stack_copy){ .abi = from->abi,
		.truncated = (from->flags & PROTO_COPY_TRUNCATED) != 0,
		.pc = from->pc,
		.sp = from->sp,
		.known = from->known,
		.registers = from->registers,
		.bytes = from->registers + from->nregisters,
		.size = from->size };
	return (true);
}

/* The records' block has a pmcd_stack_copy for each place, then their bytes. */
static bool
move_copies(const struct mapped_ring *ring, struct records *records)
{
	char *bytes = (char *)(records->copies + records->nplaces);

	for (size_t i = 0; i < records->nplaces; i++) {
		const struct copy_reference *place = &records->places[i];
		struct pmcd_record *record = &records->list[place->record];

		memcpy(bytes, ring->memory + place->position % ring->size,
		    place->length);
		if (!decode((void *)bytes, place->length, &records->copies[i]))
			return (false);
		record->copy = &records->copies[i];
		record->copy_lost = false;
		bytes += place->length;
	}
	return (true);
}

/* It has no id, so no reply wakes the caller.  One that fails is made later. */
static void
release(struct mapped_ring *ring, uint64_t position, struct stream *stream)
{
	char line[160];
	int len = snprintf(line, sizeof(line),
	    "{\"jsonrpc\":\"2.0\",\"method\":\"session.release\",\"params\":"
	    "{\"session\":%" PRIu64 ",\"position\":\"%" PRIu64 "\"}}",
	    ring->session, position);

	if (libpmcd_stream_put(stream, line, (size_t)len) == 0)
		ring->unreleased = 0;
}

int
libpmcd_copies_take(
    struct copy_rings *rings, struct records *records, struct stream *stream)
{
	struct mapped_ring *ring = find(rings, records->session);
	const struct copy_reference *last;
	size_t total;

	if (ring == NULL || records->nplaces == 0)
		return (0);
	if ((total = total_length(ring, records)) != 0)
		records->copies =
		    malloc(records->nplaces * sizeof(*records->copies) + total);
	if (total == 0 ||
	    (records->copies != NULL && !move_copies(ring, records))) {
		errno = EPROTO;
		return (-1);
	}
	last = &records->places[records->nplaces - 1];
	ring->unreleased += total;
	if (ring->unreleased >= RELEASE_BYTES ||
	    ring->unreleased >= ring->size / 4)
		release(ring, last->position + last->length, stream);
	return (0);
}
