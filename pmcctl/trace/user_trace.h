/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_TRACE_USER_TRACE_H
#define PMCCTL_TRACE_USER_TRACE_H

#include "pmcctl/trace/function_filter.h"
#include "pmcctl/trace/trace_writer.h"
#include "pmcctl/trace/tsc_clock.h"

#define FRAME_CACHE_SIZE 4096

/* What is known of the thread that has a ring. */
struct ring_reader {
	const char *steps; /* mapped when first used */
	uint64_t tail, dropped;
	bool open; /* the rest is set */
	pid_t pid;
	uint32_t thread;
	uint64_t time_ns;
	bool counted; /* its last step had these: */
	struct step_count counts[TRACE_SHM_COUNTERS];
};

struct user_trace {
	struct trace_writer *log;
	struct trace_shm *shm;
	struct trace_shm_settings settings;
	int fd;
	uint32_t generation;
	struct tsc_clock clock;
	struct filter filter;
	uint32_t nrules;
	int64_t next_scan;
	uint32_t
	    objects[TRACE_SHM_OBJECTS + 1]; /* by a location's; 0 if unknown */
	struct ring_reader readers[TRACE_SHM_RINGS];
	struct {
		uint64_t location;
		uint32_t frame; /* plus one */
	} cache[FRAME_CACHE_SIZE];
};

/* Sets the environment for a command that is forked afterwards, or dies. */
void user_trace_open(
    struct user_trace *, struct trace_writer *, const struct options *);
void user_trace_switch(struct user_trace *, bool on);

/* Returns whether more may be waiting.  The last call empties every ring. */
bool user_trace_drain(struct user_trace *, bool last);

/* Reads the remaining steps.  Returns -1 if no hook ever ran. */
int user_trace_close(struct user_trace *);

/* Returns the profile's object for the object number of a location. */
uint32_t user_trace_object(struct user_trace *, uint32_t);

/* Reads one ring.  Once its thread has ended, the ring is emptied and freed. */
bool drain_ring(struct user_trace *, size_t ring, bool ended);

#endif
