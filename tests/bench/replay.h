/* SPDX-License-Identifier: BSD-2-Clause */

/* One trial: some of a trace's events on four counters, counted three ways. */

#ifndef PMCD_TESTS_BENCH_REPLAY_H
#define PMCD_TESTS_BENCH_REPLAY_H

#include "core/count.h"
#include "trace.h"

#define REPLAY_EVENTS_MAX 24
#define REPLAY_MS 10000

struct method {
	unsigned events;
	unsigned slice_ms;
	unsigned window_ms;
};

/* What became of one event in one window. */
struct outcome {
	uint64_t truth;
	double baseline; /* Linux's rotation, scaled by enabled / running */
	struct count_result pmcd; /* pmcd's own scheduler and estimator */
	struct count_result perf; /* the perf source's packs and estimator */
};

/*
 * The seed picks the events and the first row.  There is room for an outcome
 * for each event in each window, the first window's first.
 */
void replay(
    const struct trace *, struct method, uint64_t seed, struct outcome *);

#endif
