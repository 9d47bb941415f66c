/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns a trace's steps back into calls that nest, each with its costs. */

#ifndef PMCCTL_DATAFILE_TRACE_REPLAY_H
#define PMCCTL_DATAFILE_TRACE_REPLAY_H

#include "pmcctl/datafile/trace_records.h"

struct replay_call {
	uint32_t callee, caller, level;
	bool resumed;	 /* its entry is not in this stretch of the trace */
	uint32_t cookie; /* the visitor's */
	unsigned known;	 /* the events that were counted all the while */
	uint64_t start_ns;
	uint64_t self[TRACE_EVENTS], total[TRACE_EVENTS];
};

struct replay_thread {
	struct task task;
	uint64_t time_ns;
	struct replay_call *calls; /* in progress, the outermost first */
	size_t depth, capacity;
};

/* The call is the thread's innermost.  Its costs are final when it is left. */
struct visitor {
	void (*enter)(
	    void *, const struct replay_thread *, struct replay_call *);
	void (*leave)(
	    void *, const struct replay_thread *, struct replay_call *);
	void *arg;
};

/*
 * Dies if the file is corrupt.  The first replay of a file must be "loading",
 * which also reads the other records into the profile.
 */
void replay(
    struct records *, struct reader *, const struct visitor *, bool loading);

/*
 * Fills a profile from a trace, or dies.  Event 0 is the time, whose
 * observations are calls; a counter's observations are the calls that it has
 * counts for.  Every event has the same stacks.
 */
void trace_load(struct records *, struct reader *, bool by_cpu);

#endif
