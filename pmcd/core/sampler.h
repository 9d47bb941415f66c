/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A sampler is what a sampling session has besides its counts.  Its event
 * groups are its own, and their sources add record buffers to it, each with a
 * queue of records for every CPU.  Draining merges the queues in order of time.
 */

#ifndef PMCD_CORE_SAMPLER_H
#define PMCD_CORE_SAMPLER_H

#include <sys/queue.h>

#include "base/fault.h"
#include "core/encoding.h"
#include "core/record.h"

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
	bool
	    off_cpu; /* it samples every switch, and gives switch records too */
	uint64_t delivered, lost, throttled;
	uint64_t
	    interruptions; /* grows when its counting may have been throttled */
	uint64_t reported_lost; /* losses that the client was told of */
	enum proto_record_kind
	    kprobe_kind;  /* for a kprobe: a call or a return */
	unsigned ncounts; /* how many counts a kprobe record has */
};

struct record_buffer;

struct record_buffer_ops {
	/*
	 * Is called before the queues are read, and adds to the sample events'
	 * losses.  Unless it is to be thorough, those may lag.
	 */
	void (*begin)(struct record_buffer *, bool thorough);

	/* The time of a queue's first record, if it has one. */
	bool (*peek)(struct record_buffer *, int queue, uint64_t *time_ns);

	/* Removes that record.  Returns false if it is of no interest. */
	bool (*take)(struct record_buffer *, int queue, struct record *);

	void (*end)(struct record_buffer *);
	void (*close)(struct record_buffer *);

	/* Starts or stops what the buffer itself has opened.  May be NULL. */
	void (*run)(struct record_buffer *, bool);
};

struct record_buffer {
	SLIST_ENTRY(record_buffer) link;
	const struct record_buffer_ops *ops;
	struct sampler *sampler;
	int nqueues;
};

#define SAMPLER_BUFFERS_MAX 3 /* one for each source, and the side-band */

struct sampler {
	bool callers;
	bool addresses; /* give the data address of an event that has one */
	uint32_t
	    copy_bytes;	 /* of user stack for each sample; 0 for no copies */
	bool kernel;	 /* the client may see the kernel's addresses */
	bool cgroup_ids; /* perf is to give each sample's cgroup */
	bool prompt;	 /* every new task must be seen while it lives */

	/* The most that a buffer may take on each CPU; powers of two. */
	size_t sample_bytes, sideband_bytes;

	void (*wake)(void *); /* for a buffer that is filling up */
	void *arg;
	SLIST_HEAD(, record_buffer) buffers;
	struct sample_event
	    sideband; /* counts lost records other than samples */
	unsigned nsample_events;
	struct sample_event *sample_events;
};

/* The nearest period that is allowed. */
uint64_t periods_clamp(const struct periods *, uint64_t);

/* The largest size for a ring of stack copies on each of so many CPUs. */
size_t sampler_copy_ring_max(int ncpus);

void sampler_add(struct sampler *, struct record_buffer *);
struct record_buffer *sampler_find(
    const struct sampler *, const struct record_buffer_ops *);

/* Closes the buffers.  No instance may be using them. */
void sampler_clear(struct sampler *);

void sampler_run(struct sampler *, bool);

void sampler_begin(struct sampler *, bool thorough);

/*
 * Visits the records up to a time that was read before sampler_begin().
 * Whatever caused one of them on another CPU is by then in its queue too.
 * Returns false if it stopped because it had taken the most that it may.
 * It is not reentrant, so the visit must not call the tracker, which uses it.
 */
bool sampler_drain(struct sampler *, uint64_t until, size_t most,
    void (*visit)(struct record *, void *), void *);

#endif
