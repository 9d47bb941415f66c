/* SPDX-License-Identifier: BSD-2-Clause */

/* The parts of a recording that --time chooses. */

#ifndef PMCCTL_PROFILE_TIME_SPANS_H
#define PMCCTL_PROFILE_TIME_SPANS_H

#include "pmcctl/base/util.h"

/* It holds its start but not its end.  Times are of CLOCK_MONOTONIC. */
struct time_span {
	uint64_t start_ns, end_ns;
};

struct time_spans {
	struct time_span *items; /* in order and apart, for free(3) */
	size_t count;
};

/*
 * Parses the argument of --time, or dies.  Percentages and relative times refer
 * to the whole span, which is that of the recording.
 */
struct time_spans time_spans_parse(const char *, struct time_span whole);

/* Returns how many nanoseconds from a time onwards lie within the spans. */
uint64_t time_spans_overlap(
    const struct time_spans *, uint64_t time_ns, uint64_t length_ns);

/* Makes a span hold those nanoseconds too.  A zeroed span is empty. */
void time_span_extend(struct time_span *, uint64_t time_ns, uint64_t length_ns);

#endif
