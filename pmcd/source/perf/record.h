/* SPDX-License-Identifier: BSD-2-Clause */

/* What pmcd has the kernel put in its records, and taking it out again. */

#ifndef PMCD_SOURCE_PERF_RECORD_H
#define PMCD_SOURCE_PERF_RECORD_H

#include "core/sampler.h"
#include "source/perf/ring.h"

/* The longest record: a mapping with its path. */
#define PERF_RECORD_BYTES_MAX (PATH_MAX + 256)

/* An event that writes to a ring. */
struct writer {
	uint64_t id; /* the kernel's, which children's copies share */
	int fd;	     /* -1 once it is closed */
	int cpu;
	struct sample_event *sample_event;
	uint64_t period; /* 0 if each sample gives its own */
	uint64_t lost;	 /* as last read */
	uint64_t end;	 /* of its records in the ring, once closed; or 0 */
};

/* Makes an event sample for a probe. */
void perf_record_sample(struct perf_event_attr *, const struct sample_event *);

/* Makes a kprobe in a tracer's group sample that group at every hit. */
void perf_record_hook(struct perf_event_attr *);

/* An event that reports mappings, names, forks and exits. */
struct perf_event_attr perf_record_trail(void);

uint64_t perf_record_id(const struct perf_event_header *);
uint64_t perf_record_time(const struct perf_event_header *);

/* Leaves the time and the CPU.  Returns false if it is of no interest. */
bool perf_record_decode(
    const struct perf_event_header *, const struct writer *, struct record *);

#endif
