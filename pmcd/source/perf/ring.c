/* SPDX-License-Identifier: BSD-2-Clause */

/* Maps perf's per-CPU rings, and reads records from them. */

#include <sys/param.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include <assert.h>
#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/machine.h"
#include "proto/clock.h"
#include "source/perf/ring.h"

int
perf_ring_cpus(void)
{
	static long cpus;

	if (cpus == 0)
		cpus = sysconf(_SC_NPROCESSORS_CONF);
	return (cpus < 1 || cpus > CPUS_MAX ? CPUS_MAX : (int)cpus);
}

uint64_t
perf_ring_now(void)
{
	return (proto_clock_ns(CLOCK_MONOTONIC));
}

/* The offset is 0 unless machine_now() is the simulator's. */
uint64_t
perf_ring_offset(void)
{
	uint64_t before = perf_ring_now(), now = machine_now();
	uint64_t after = perf_ring_now();

	return (before <= now && now <= after ? 0 : now - after);
}

static void
close_ring(struct perf_ring *ring)
{
	if (ring->page == NULL)
		return;
	if (ring->wake != NULL)
		event_free(ring->wake);
	munmap(ring->page, PERF_RING_PAGE + ring->size);
	close(ring->fd);
	memset(ring, 0, sizeof(*ring));
}

int
perf_rings_open_cpu(
    struct perf_rings *rings, struct perf_event_attr attr, pid_t pid, int cpu)
{
	struct perf_ring ring = { .size = MAX(rings->size, PERF_RING_PAGE) };

	if ((ring.fd = perf_call_open(&attr, pid, cpu, -1, 0)) == -1)
		return (-1);
	ring.page = mmap(NULL, PERF_RING_PAGE + ring.size,
	    PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, 0);
	if (ring.page == MAP_FAILED) {
		int error = errno == EPERM ? PERF_ELOCKED : ENOMEM;

		close(ring.fd);
		errno = error;
		return (-1);
	}
	ring.wake = event_new(rings->base, ring.fd, EV_READ | EV_PERSIST,
	    rings->wake, rings->arg);
	if (ring.wake == NULL || event_add(ring.wake, NULL) == -1) {
		close_ring(&ring);
		errno = ENOMEM;
		return (-1);
	}
	close_ring(&rings->by_cpu[cpu]);
	rings->by_cpu[cpu] = ring;
	return (0);
}

int
perf_rings_open(
    struct perf_rings *rings, struct perf_event_attr attr, pid_t pid)
{
	assert(rings->by_cpu == NULL);
	if ((rings->by_cpu =
		    calloc(perf_ring_cpus(), sizeof(*rings->by_cpu))) == NULL)
		return (-1);
	rings->buffer.nqueues = perf_ring_cpus();
	for (int cpu = 0; cpu < rings->buffer.nqueues; cpu++) {
		if (perf_rings_open_cpu(rings, attr, pid, cpu) == -1 &&
		    errno != ENODEV) {
			int error = errno;

			perf_rings_close(rings);
			errno = error;
			return (-1);
		}
	}
	return (0);
}

void
perf_rings_close(struct perf_rings *rings)
{
	while (rings->buffer.nqueues > 0)
		close_ring(&rings->by_cpu[--rings->buffer.nqueues]);
	free(rings->by_cpu);
	rings->by_cpu = NULL;
}

int
perf_ring_attach(const struct perf_ring *ring, int fd)
{
	return (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd));
}

bool
perf_ring_event_is_alive(int fd)
{
	uint64_t first[3], second[3];

	return (read(fd, first, sizeof(first)) > (ssize_t)sizeof(first[0]) &&
	    read(fd, second, sizeof(second)) > (ssize_t)sizeof(second[0]) &&
	    second[1] != first[1]);
}

size_t
perf_rings_refresh(struct perf_rings *rings)
{
	size_t least = SIZE_MAX;

	for (int cpu = 0; cpu < rings->buffer.nqueues; cpu++) {
		struct perf_ring *ring = &rings->by_cpu[cpu];

		if (ring->page == NULL)
			continue;
		/* Acquire: the records before the head are complete. */
		ring->head =
		    __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
		least = MIN(
		    least, ring->size - (ring->head - ring->page->data_tail));
	}
	return (least);
}

/* Records are multiples of 8 bytes long, so a header is never split. */
static const struct perf_event_header *
header_at(const struct perf_ring *ring, uint64_t at)
{
	return ((const void *)((const char *)ring->page +
	    ring->page->data_offset + (at & (ring->size - 1))));
}

const struct perf_event_header *
perf_ring_at(const struct perf_ring *ring, uint64_t at)
{
	static uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
	const struct perf_event_header *header;
	size_t to_end;

	if (at >= ring->head)
		return (NULL);
	header = header_at(ring, at);
	to_end = ring->size - (at & (ring->size - 1));
	if (header->size <= to_end)
		return (header);
	memcpy(joined, header, to_end);
	memcpy(
	    (char *)joined + to_end, header_at(ring, 0), header->size - to_end);
	return ((const void *)joined);
}

const struct perf_event_header *
perf_ring_first(const struct perf_ring *ring)
{
	return (perf_ring_at(ring, ring->tail));
}

bool
perf_rings_peek(struct record_buffer *buffer, int cpu, uint64_t *time_ns)
{
	const struct perf_rings *rings = (void *)buffer;
	const struct perf_event_header *header =
	    perf_ring_first(&rings->by_cpu[cpu]);
	int64_t time;

	if (header == NULL)
		return (false);
	time = (int64_t)(perf_record_time(header, rings->has_ids) +
	    rings->clock_offset);
	*time_ns = time > 0 ? (uint64_t)time : 0;
	return (true);
}

void
perf_ring_pop(struct perf_ring *ring)
{
	assert(ring->tail < ring->head);
	ring->tail += header_at(ring, ring->tail)->size;
}

void
perf_ring_release(struct perf_ring *ring)
{
	/* Release: the records have been read before their room is given up. */
	if (ring->page != NULL)
		__atomic_store_n(
		    &ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}
