/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_DATAFILE_TRACE_RECORDS_H
#define PMCCTL_DATAFILE_TRACE_RECORDS_H

#include "pmcctl/datafile/common_records.h"
#include "pmcctl/hook/trace_shm.h"

/* Event 0 is the time, and counters follow it. */
#define TRACE_EVENTS (1 + TRACE_SHM_COUNTERS)

struct step {
	enum step_kind kind; /* not STEP_VOID */
	uint32_t level;
	uint32_t callee, caller; /* frames, for a call or a resumption */
	unsigned known; /* bit n is set if since[n] is; bit 0 always is */
	uint64_t since[TRACE_EVENTS]; /* since the previous step */
};

/* A run of one thread's steps is one record, to be ended before any other. */
void steps_begin(struct writer *, uint32_t thread);
void steps_put(struct writer *, const struct step *);
void steps_end(struct writer *);

/* The cursor fails if it is malformed. */
void steps_get(struct cursor *, const struct profile *, struct step *);

static inline bool
step_enters(enum step_kind kind)
{
	return (kind == STEP_CALL || kind == STEP_RESUME);
}

#endif
