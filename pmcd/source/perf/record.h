/* SPDX-License-Identifier: BSD-2-Clause */

/* The layouts that pmcd requests for perf's records, and their decoding. */

#ifndef PMCD_SOURCE_PERF_RECORD_H
#define PMCD_SOURCE_PERF_RECORD_H

#include "core/sampler.h"
#include "os/linux/perf_call.h"

/* Stack copies aside, the longest record is a mapping with its path. */
#define PERF_RECORD_BYTES_MAX (PATH_MAX + 256)

/* A perf event that writes records to a sampler's ring. */
struct producer {
	uint64_t id; /* the kernel's; inherited copies have the same */
	int fd;	     /* -1 once it is closed */
	int cpu;
	pid_t tid; /* for the side-band of a thread */
	struct sample_event *sample_event;
	uint64_t period; /* 0 if each sample gives its own */
	uint64_t lost;	 /* as last read */
	uint64_t end; /* once closed, the ring's head after its records; or 0 */
};

/* Returns an event that counts nothing, on the clock that all rings use. */
struct perf_event_attr perf_record_dummy_attr(void);

/* Sets the attributes that make an event take samples. */
void perf_record_request_samples(
    struct perf_event_attr *, const struct sample_event *);

/* Makes a kprobe sample its whole perf group each time that it fires. */
void perf_record_request_kprobe(struct perf_event_attr *);

/* Returns an event that reports mappings, names, forks and exits. */
struct perf_event_attr perf_record_sideband_attr(void);

/* The records of the last three kinds of event above have an id. */
uint64_t perf_record_id(const struct perf_event_header *);
uint64_t perf_record_time(const struct perf_event_header *, bool has_id);

/*
 * These set neither the time nor the CPU, and return false for a record of no
 * interest.  The first decodes only mappings, names, execs, forks and exits.
 */
bool perf_record_decode_sideband(
    const struct perf_event_header *, struct record *);
bool perf_record_decode(
    const struct perf_event_header *, const struct producer *, struct record *);

#endif
