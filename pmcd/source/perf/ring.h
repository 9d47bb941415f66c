/* SPDX-License-Identifier: BSD-2-Clause */

/* A ring of the kernel's records on one CPU, which many events can write to. */

#ifndef PMCD_SOURCE_PERF_RING_H
#define PMCD_SOURCE_PERF_RING_H

#include <stdbool.h>

#include "source/perf/syscall.h"

#define PERF_RING_PAGE 4096

struct event_base;

/* All zero while it is closed. */
struct perf_ring {
	int fd;
	struct event *wake;
	struct perf_event_mmap_page *page;
	size_t size;
	uint64_t head, tail;
};

/* What a ring's owner is told when it has taken its event's watermark. */
struct perf_alarm {
	struct event_base *base;
	void (*ring)(int, short, void *);
	void *arg;
};

/* An event that counts nothing, on the clock that all writers must share. */
struct perf_event_attr perf_ring_event(void);

/* How many CPUs may ever need a ring. */
int perf_ring_cpus(void);

/* The rings' clock, and what to add to it to get machine_now(). */
uint64_t perf_ring_now(void);
uint64_t perf_ring_offset(void);

/*
 * Maps the ring of an event, which it takes over even on failure; -1 fails at
 * once.  The size is a power of two.  Returns -1 with errno, which may be
 * PERF_ELOCKED.
 */
int perf_ring_open(
    struct perf_ring *, int fd, size_t size, const struct perf_alarm *);
void perf_ring_close(struct perf_ring *);

/* Sends the records of another event on the same CPU there. */
int perf_ring_attach(const struct perf_ring *, int fd);

/* A CPU's event stops for good when the CPU goes offline, and its clock too. */
bool perf_ring_event_lives(int fd);

/* Takes note of new records.  Returns how many bytes the kernel has left. */
size_t perf_ring_look(struct perf_ring *);

/* The first of the records noted, or NULL.  It is valid until the next call. */
const struct perf_event_header *perf_ring_first(const struct perf_ring *);

/* Passes over that record.  The kernel gets the room back at the release. */
void perf_ring_pop(struct perf_ring *);
void perf_ring_release(struct perf_ring *);

#endif
