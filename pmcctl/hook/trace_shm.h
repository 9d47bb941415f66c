/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The memory that "pmcctl trace" shares with the hooks in every process below
 * it: a struct trace_shm, and then a ring of steps for each thread.
 *
 * The traced program can overwrite all of it.  So pmcctl keeps its own copy of
 * whatever it wrote, copies before it checks, and bounds every loop.
 */

#ifndef PMCCTL_HOOK_TRACE_SHM_H
#define PMCCTL_HOOK_TRACE_SHM_H

#include <sys/param.h>

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "pmcctl/hook/arch.h"
#include "proto/clock.h"

#define TRACE_SHM_VARIABLE \
	"PMCD_TRACE" /* its token in hex, a colon, its path */
#define TRACE_SHM_VERSION 5
#define TRACE_SHM_RINGS 1024
#define TRACE_SHM_OBJECTS 1024
#define TRACE_SHM_RULES (1024 * 1024)
#define TRACE_SHM_COUNTERS 4
#define TRACE_SHM_LEVELS (UINT16_MAX - 1)
#define TRACE_SHM_PAGE 4096	 /* the smallest that there is, */
#define TRACE_SHM_PAGE_MAX 65536 /* and the largest */
#define TRACE_SHM_LINE 64

enum step_kind {
	STEP_CALL,
	STEP_RETURN, /* from every open call at its level or deeper */
	STEP_GAP,    /* steps are missing: open calls ended with the last one */
	STEP_RESUME, /* after a gap, a call that is still in progress */
	STEP_VOID    /* its writer left through a signal handler's longjmp */
};

/* An object's index plus one (0: unknown), and an address in its symbols. */
struct location {
	uint32_t object, address;
};

struct step_count {
	uint64_t count;
	uint64_t idle_ns; /* for which the event has been off its counter */
};

#define STEP_COUNTED 0x80 /* in kind: the counts were read */

/* A step is complete once it has the stamp of its position. */
struct ring_step {
	_Atomic uint8_t stamp;
	uint8_t kind;
	uint16_t level; /* among the calls that the filters leave, from 1 */
	uint16_t callee_object, caller_object;
	uint32_t callee, caller;
	uint64_t time;
	struct step_count counts[];
};

enum ring_state {
	RING_FREE,
	RING_CLAIMED,
	RING_LIVE, /* its thread has filled in who it is */
	RING_DONE  /* for pmcctl to drain and free */
};

struct ring {
	_Alignas(TRACE_SHM_LINE) _Atomic uint32_t state;
	int32_t pid, tid;
	char name[16];
	_Alignas(TRACE_SHM_LINE) _Atomic uint64_t dropped;
	_Alignas(
	    TRACE_SHM_LINE) _Atomic uint64_t tail; /* only pmcctl writes it */
};

enum filter_action {
	FILTER_NONE,
	FILTER_INCLUDE,
	FILTER_EXCLUDE
};

struct rule {
	uint32_t address, action;
};

enum object_state {
	OBJECT_BLANK,
	OBJECT_POSTED, /* by a hook */
	OBJECT_TAKEN /* by pmcctl, which has opened it and given it its rules */
};

struct trace_shm_object {
	_Atomic uint32_t state;
	int32_t pid;	  /* of the first process to run it */
	uint64_t address; /* at which that process has it */
	uint64_t device, inode, changed_ns;
	uint32_t first_rule, nrules; /* in order of address */
	char path[PATH_MAX];
};

/* Fixed before the command starts. */
struct trace_shm_settings {
	uint64_t token;
	uint32_t version;
	uint32_t ring_shift; /* a ring has 2 to this power of steps */
	uint32_t ncounters;
	uint32_t deepest;
	uint64_t shortest; /* the least time of a logged call */
	bool skips_short;  /* else every call is logged at once */
	bool by_tsc;	   /* else times are nanoseconds */
	bool filtered;	   /* objects get rules */
	bool includes;	   /* nothing is shown outside an included function */
	char events[1024];
	char daemon[PATH_MAX];
};

struct trace_shm {
	struct trace_shm_settings settings;
	_Atomic uint32_t generation; /* odd while tracing is on */
	_Alignas(TRACE_SHM_LINE) _Atomic uint32_t nrings;
	_Atomic uint32_t nobjects;
	_Atomic uint64_t ringless;   /* calls of threads that got no ring */
	_Atomic uint32_t uncounted;  /* threads that got no counters */
	_Atomic uint32_t unfiltered; /* objects whose rules came too late */
	char refusal[256];	     /* why the first got no counters */
	struct ring rings[TRACE_SHM_RINGS];
	struct trace_shm_object objects[TRACE_SHM_OBJECTS];
	_Alignas(TRACE_SHM_PAGE) struct rule rules[TRACE_SHM_RULES];
};

static inline size_t
trace_shm_step_size(const struct trace_shm_settings *settings)
{
	return (sizeof(struct ring_step) +
	    settings->ncounters * sizeof(struct step_count));
}

/* Where a ring's steps start; for TRACE_SHM_RINGS, the size of the whole. */
static inline size_t
trace_shm_offset(const struct trace_shm_settings *settings, size_t ring)
{
	return (roundup(sizeof(struct trace_shm), TRACE_SHM_PAGE_MAX) +
	    ring *
		roundup(trace_shm_step_size(settings) << settings->ring_shift,
		    TRACE_SHM_PAGE_MAX));
}

/* Returns the number of the pass round the ring, which so needs no clearing. */
static inline uint8_t
trace_shm_stamp(uint64_t position, uint32_t ring_shift)
{
	return ((uint8_t)((position >> ring_shift) + 1));
}

static inline uint64_t
trace_shm_time(bool by_tsc)
{
	return (by_tsc ? arch_ticks() : proto_clock_ns(CLOCK_MONOTONIC));
}

#endif
