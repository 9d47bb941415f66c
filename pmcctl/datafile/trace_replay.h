/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_DATAFILE_TRACE_REPLAY_H
#define PMCCTL_DATAFILE_TRACE_REPLAY_H

#include "pmcctl/datafile/trace_records.h"
#include "pmcctl/profile/filter.h"

struct replay_call {
	uint32_t callee, caller, level;
	bool resumed;	 /* it began before a gap in the trace */
	uint32_t cookie; /* for the visitor's own use */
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

/*
 * Each gets the thread's innermost call, whose costs are final at "leave".
 * "enter" may be NULL.
 */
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

/* Reads all but the calls into the profile, and returns the time they span. */
struct time_span trace_scan(struct records *, struct reader *);

/* Whether the thread's innermost call passes, by the time at which it began. */
bool trace_call_passes(
    const struct profile_filter *, const struct replay_thread *);

/*
 * Fills a profile from a trace, or dies.  Event 0 is the time, whose
 * observations are calls; a counter's observations are the calls that it has
 * counts for.  Every event has the same stacks.  If the filter is active,
 * trace_scan() must come first.
 */
void trace_load(
    struct records *, struct reader *, const struct profile_filter *);

#endif
