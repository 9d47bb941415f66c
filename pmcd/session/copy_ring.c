/* SPDX-License-Identifier: BSD-2-Clause */

/* Makes a sampling session's shared memory, and writes stack copies into it. */

#include <sys/param.h>
#include <sys/mman.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "os/memory.h"
#include "session/copy_ring.h"

/* The largest holds most of a second of two CPUs' usual stacks at 4 kHz. */
#define SIZE_LARGEST ((size_t)32 << 20)
#define SIZE_SMALLEST ((size_t)256 << 10)

/* Allocating this much takes about half a millisecond. */
#define STEP_BYTES ((size_t)2 << 20)

/* The ring shrinks as the user nears the limit, so that more sessions fit. */
static size_t
choose_size(const struct user *user)
{
	uint64_t room = quota_room(user, QUOTA_COPIES);
	size_t size = SIZE_LARGEST;

	while (size > SIZE_SMALLEST && 2 * size > room)
		size /= 2;
	return (size);
}

static int
fail_share(struct fault *fault)
{
	return (fail(fault, FAULT_RESOURCES,
	    "cannot make memory for stack copies: %s; try again later",
	    strerror(errno)));
}

static int
map(struct copy_ring *ring, struct user *user, struct fault *fault)
{
	size_t size = choose_size(user);
	void *memory;
	int fd;

	if (quota_check(user, QUOTA_COPIES, size, fault) == -1)
		return (-1);
	fd = memfd_create("pmcd-stack-copies", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd == -1)
		return (fail_share(fault));
	if (ftruncate(fd, (off_t)size) == -1 ||
	    (memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		 0)) == MAP_FAILED) {
		(void)fail_share(fault);
		close(fd);
		return (-1);
	}
	*ring = (struct copy_ring){
		.memory = memory, .size = size, .user = user, .fd = fd
	};
	quota_charge(user, QUOTA_COPIES, size);
	return (0);
}

/*
 * The pages are allocated first, as a store that found none would be fatal, and
 * one that the client had made would be under the client's memory limit.
 */
int
copy_ring_open(struct copy_ring *ring, struct user *user, struct fault *fault)
{
	size_t step;

	if (ring->memory == NULL && map(ring, user, fault) == -1)
		return (-1);
	step = MIN(ring->size, STEP_BYTES);
	errno = posix_fallocate(ring->fd, (off_t)ring->allocated, (off_t)step);
	if (errno != 0)
		return (fail_share(fault));
	if ((ring->allocated += step) < ring->size)
		return (1);
	return (memory_share(ring->fd, ring->size, user->uid, MEMORY_COPIES,
	    quota_limit(user, QUOTA_COPIES), fault));
}

void
copy_ring_close(struct copy_ring *ring)
{
	if (ring->memory == NULL)
		return;
	munmap(ring->memory, ring->size);
	if (ring->fd != -1)
		close(ring->fd);
	quota_refund(ring->user, QUOTA_COPIES, ring->size);
	*ring = (struct copy_ring){ 0 };
}

int
copy_ring_pass(
    struct copy_ring *ring, struct fd_list *outgoing, struct fault *fault)
{
	if (fd_list_check_empty(outgoing, fault) == -1)
		return (-1);
	if (fd_list_add(outgoing, &ring->fd, 1) == -1)
		return (fail_share(fault));
	close(ring->fd);
	ring->fd = -1;
	return (0);
}

/*
 * An empty ring starts again from its first byte.  So while the client keeps
 * up, only the first pages are used, and they stay in the cache.
 */
static bool
reserve(struct copy_ring *ring, uint64_t length, uint64_t *position)
{
	uint64_t to_end = -ring->head & (ring->size - 1);

	if (ring->tail == ring->head)
		*position = ring->tail = ring->head + to_end;
	else
		*position = ring->head + (to_end < length ? to_end : 0);
	if (*position + length - ring->tail > ring->size)
		return (false);
	ring->head = *position + length;
	return (true);
}

struct copy_place
copy_ring_put(struct copy_ring *ring, const struct stack_copy *copy)
{
	struct proto_stack_copy *to,
	    head = { .abi = copy->abi,
		    .flags = copy->truncated ? PROTO_COPY_TRUNCATED : 0,
		    .nregisters = copy->nregisters,
		    .size = copy->size,
		    .pc = copy->pc,
		    .sp = copy->sp,
		    .known = copy->known };
	struct copy_place place = { .length = proto_stack_copy_length(&head) };

	if (!reserve(ring, place.length, &place.position))
		return ((struct copy_place){ 0 });
	to = (void *)(ring->memory + (place.position & (ring->size - 1)));
	*to = head;
	memcpy(to->registers, copy->registers,
	    copy->nregisters * sizeof(copy->registers[0]));
	memcpy(to->registers + copy->nregisters, copy->bytes, copy->size);
	return (place);
}

int
copy_ring_release(
    struct copy_ring *ring, uint64_t position, struct fault *fault)
{
	if (position > ring->head)
		return (fail(fault, FAULT_PARAMS,
		    "\"position\" is beyond the last copy, which ends at %" PRIu64,
		    ring->head));
	if (position > ring->tail)
		ring->tail = position;
	return (0);
}
