/* SPDX-License-Identifier: BSD-2-Clause */

/* The counts of a perf instance. */

#ifndef PMCD_SOURCE_PERF_TOTALS_H
#define PMCD_SOURCE_PERF_TOTALS_H

#include "source/perf/instance.h"

/* Reads the descriptors.  After READ_EVICTED, start the instance again. */
enum read_result perf_totals_update(
    struct perf_instance *, struct rotation rotation);

/* Does a part of the same, and returns true if that was the last. */
bool perf_totals_prefetch(
    struct perf_instance *, struct prefetch *, struct rotation rotation);

/* Keeps the totals of descriptors that are about to be replaced. */
void perf_totals_carry(struct perf_instance *);

/*
 * Goes on counting with a copy's descriptors, and leaves it the old ones.  If
 * the instance is running, its counts become estimates.
 */
void perf_totals_hand_over(struct perf_instance *, struct perf_instance *copy);

#endif
