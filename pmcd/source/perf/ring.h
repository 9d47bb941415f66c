/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The rings to which the kernel writes perf's records.  A set has one ring for
 * each CPU, and many events can write to each.  The set is a record buffer, so
 * sampler_drain() merges its rings in order of time.
 */

#ifndef PMCD_SOURCE_PERF_RING_H
#define PMCD_SOURCE_PERF_RING_H

#include <unistd.h>

#include "source/perf/record.h"

/* On arm64 a page may have 4, 16 or 64 KiB. */
#define PERF_RING_PAGE ((size_t)getpagesize())

struct event_base;

/* A closed ring is all zero. */
struct perf_ring {
	int fd;
	struct event *wake;
	struct perf_event_mmap_page *page;
	size_t size;
	uint64_t head, tail;
	uint64_t scanned; /* for perf_sampling_scan() */
};

struct perf_rings {
	struct record_buffer buffer; /* its queues are the CPUs */
	struct perf_ring *by_cpu;
	size_t size;	       /* of each ring; a power of two */
	bool has_ids;	       /* as for perf_record_time() */
	uint64_t clock_offset; /* added to the times that peeking returns */

	/* The loop calls wake when a ring reaches its event's watermark. */
	struct event_base *base;
	void (*wake)(int, short, void *);
	void *arg;
};

/* How many CPUs may ever need a ring. */
int perf_ring_cpus(void);

/* These return the rings' clock, and what to add to it to get machine_now(). */
uint64_t perf_ring_now(void);
uint64_t perf_ring_offset(void);

/*
 * Opens the event on each CPU that is online, and maps its ring.  A failure
 * leaves nothing open, and errno may be PERF_ELOCKED.
 */
int perf_rings_open(struct perf_rings *, struct perf_event_attr, pid_t);
void perf_rings_close(struct perf_rings *);

/* Opens one CPU's ring, and closes its old one only if that succeeds. */
int perf_rings_open_cpu(
    struct perf_rings *, struct perf_event_attr, pid_t, int cpu);

/* Reads each ring's head.  Returns the free bytes of the fullest ring. */
size_t perf_rings_refresh(struct perf_rings *);

/* Implements peek of struct record_buffer_ops. */
bool perf_rings_peek(struct record_buffer *, int cpu, uint64_t *time_ns);

/* Redirects the records of another event on the same CPU to a ring. */
int perf_ring_attach(const struct perf_ring *, int fd);

/* An event on a whole CPU stops for good when the CPU goes offline. */
bool perf_ring_event_is_alive(int fd);

/*
 * Returns the first record up to the head as last read, or NULL.  The record is
 * valid until the next call.
 */
const struct perf_event_header *perf_ring_first(const struct perf_ring *);
const struct perf_event_header *perf_ring_at(
    const struct perf_ring *, uint64_t at);

/* Removes that record.  The kernel can reuse its room after the release. */
void perf_ring_pop(struct perf_ring *);
void perf_ring_release(struct perf_ring *);

#endif
