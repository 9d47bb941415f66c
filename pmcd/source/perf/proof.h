/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Proves that a running thread is not in the middle of a fork, by sampling it
 * until it is caught in user mode.
 */

#ifndef PMCD_SOURCE_PERF_PROOF_H
#define PMCD_SOURCE_PERF_PROOF_H

#include "source/perf/tracker.h"

#define PROOFS_MAX 64

/* It starts zeroed. */
struct proofs {
	struct proof {
		struct task task;
		uint64_t attached_at;
		struct perf_event_mmap_page *page; /* holds the event open */
	} list[PROOFS_MAX];
	unsigned count;
};

/* Notes that all that a thread creates from now on inherits its counters. */
void proof_accept(struct tracker *, struct task);

/* Begins to sample a thread, if there is room. */
void proofs_add(struct proofs *, const struct tracked_task *);

/* Accepts the threads that have been caught. */
void proofs_collect(struct proofs *, struct tracker *);

void proofs_close(struct proofs *);

#endif
