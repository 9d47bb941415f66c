/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/ioctl.h>
#include <sys/mman.h>

#include <errno.h>
#include <event2/event.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "source/perf/ring.h"
#include "os/machine.h"

struct perf_event_attr
perf_ring_event(void)
{
	return ((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
	    .config = PERF_COUNT_SW_DUMMY,
	    .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
	    .exclude_kernel = 1,
	    .exclude_hv = 1,
	    .sample_id_all = 1,
	    .use_clockid = 1,
	    .clockid = CLOCK_MONOTONIC,
	    .watermark = 1 });
}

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
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return ((uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec);
}

/* The two are one clock, unless machine_now() is linked to another. */
uint64_t
perf_ring_offset(void)
{
	uint64_t before = perf_ring_now(), now = machine_now();
	uint64_t after = perf_ring_now();

	return (before <= now && now <= after ? 0 : now - after);
}

int
perf_ring_open(
    struct perf_ring *ring, int fd, size_t size, const struct perf_alarm *alarm)
{
	void *map;

	if (fd == -1)
		return (-1);
	map = mmap(NULL, PERF_RING_PAGE + size, PROT_READ | PROT_WRITE,
	    MAP_SHARED, fd, 0);
	if (map == MAP_FAILED) {
		int error = errno == EPERM ? PERF_ELOCKED : ENOMEM;

		close(fd);
		errno = error;
		return (-1);
	}
	*ring = (struct perf_ring){ .fd = fd, .page = map, .size = size };
	ring->wake = event_new(
	    alarm->base, fd, EV_READ | EV_PERSIST, alarm->ring, alarm->arg);
	if (ring->wake != NULL && event_add(ring->wake, NULL) == 0)
		return (0);
	perf_ring_close(ring);
	errno = ENOMEM;
	return (-1);
}

void
perf_ring_close(struct perf_ring *ring)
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
perf_ring_attach(const struct perf_ring *ring, int fd)
{
	return (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd));
}

bool
perf_ring_event_lives(int fd)
{
	uint64_t first[3], second[3];

	return (read(fd, first, sizeof(first)) > (ssize_t)sizeof(first[0]) &&
	    read(fd, second, sizeof(second)) > (ssize_t)sizeof(second[0]) &&
	    second[1] != first[1]);
}

size_t
perf_ring_look(struct perf_ring *ring)
{
	if (ring->page == NULL)
		return (SIZE_MAX);
	/* Acquire: the records are there by the time that the head says so. */
	ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	return (ring->size - (ring->head - ring->page->data_tail));
}

/* Records are multiples of 8 bytes long, so a header is never split. */
static const struct perf_event_header *
header_at(const struct perf_ring *ring, uint64_t at)
{
	return ((const void *)((const char *)ring->page + PERF_RING_PAGE +
	    (at & (ring->size - 1))));
}

const struct perf_event_header *
perf_ring_first(const struct perf_ring *ring)
{
	static uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
	const struct perf_event_header *header;
	size_t to_end;

	if (ring->tail >= ring->head)
		return (NULL);
	header = header_at(ring, ring->tail);
	to_end = ring->size - (ring->tail & (ring->size - 1));
	if (header->size <= to_end)
		return (header);
	memcpy(joined, header, to_end);
	memcpy(
	    (char *)joined + to_end, header_at(ring, 0), header->size - to_end);
	return ((const void *)joined);
}

void
perf_ring_pop(struct perf_ring *ring)
{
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
