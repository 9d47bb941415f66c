/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A sampler is what a sampling session has besides its counts.  Its counters
 * are its own, and their sources hang outlets on it, each with a queue of
 * records for every CPU.  Draining merges the queues in order of time.
 */

#ifndef PMCD_CORE_SAMPLER_H
#define PMCD_CORE_SAMPLER_H

#include <sys/queue.h>

#include "core/encoding.h"
#include "core/record.h"
#include "base/fault.h"

/* How often to sample.  At most one of the two is not 0. */
struct sample_rate {
	uint64_t period;
	uint64_t frequency;
};

/* The periods that an event allows.  All are 0 if it cannot be sampled. */
struct periods {
	uint64_t usual, min, max;
	uint64_t step; /* they are multiples of this */
};

/* One sampled event. */
struct sample_event {
	struct sampler *sampler;
	int index; /* its row, or -1 */
	struct encoding encoding;
	struct periods periods;
	struct sample_rate rate;
	uint64_t delivered, lost, throttled;
	uint64_t told; /* how many of the lost the client has heard of */
	enum proto_record_kind hook; /* for a tracer's: a call or a return, */
	unsigned ncounts;	     /* with so many counts */
};

struct record_buffer;

struct record_buffer_ops {
	/*
	 * Comes before the queues are looked at, and adds to the probes'
	 * losses. Unless it is to be thorough, those may lag.
	 */
	void (*begin)(struct record_buffer *, bool thorough);

	/* The time of a queue's first record, if it has one. */
	bool (*peek)(struct record_buffer *, int queue, uint64_t *time_ns);

	/* Removes that record.  Returns false if it is of no interest. */
	bool (*take)(struct record_buffer *, int queue, struct record *);

	void (*end)(struct record_buffer *);
	void (*close)(struct record_buffer *);

	/* Unless NULL, starts or stops what the outlet itself has opened. */
	void (*run)(struct record_buffer *, bool);
};

struct record_buffer {
	SLIST_ENTRY(record_buffer) link;
	const struct record_buffer_ops *ops;
	struct sampler *sampler;
	int nqueues;
};

#define SAMPLER_BUFFERS_MAX 3 /* one for each source, and the tasks' trail */

struct sampler {
	bool callers;
	bool kernel; /* the client may see the kernel's addresses */
	bool prompt; /* it wants word of new tasks while they still live */
	size_t ring_bytes; /* the most that its queues may take on each CPU */
	void (*wake)(void *); /* for an outlet that is filling up */
	void *arg;
	SLIST_HEAD(, record_buffer) buffers;
	struct sample_event
	    sideband; /* keeps the losses of all that is not a sample */
	unsigned nsample_events;
	struct sample_event *sample_events;
};

/* The nearest period that is allowed. */
uint64_t periods_clamp(const struct periods *, uint64_t);

void sampler_add(struct sampler *, struct record_buffer *);
struct record_buffer *sampler_find(
    const struct sampler *, const struct record_buffer_ops *);

/* Closes the outlets.  No lane may be using them. */
void sampler_clear(struct sampler *);

void sampler_run(struct sampler *, bool);

void sampler_begin(struct sampler *, bool thorough);

/*
 * Follows sampler_begin(), and visits records up to a time that was read before
 * that.  Whatever caused one of them on another CPU is then in its queue too.
 * Returns false if it stopped at the most that it was to take.
 */
bool sampler_drain(struct sampler *, uint64_t until, size_t most,
    void (*visit)(struct record *, void *), void *);

#endif
