/* SPDX-License-Identifier: BSD-2-Clause */

/* The counts of a perf instance. */

#ifndef PMCD_SOURCE_PERF_TOTALS_H
#define PMCD_SOURCE_PERF_TOTALS_H

#include "source/perf/instance.h"

/* Reads the descriptors.  After READ_EVICTED, start the instance again. */
enum read_result perf_totals_update(
    struct perf_instance *, uint64_t rotation_ns);

/* Keeps the totals of descriptors that are about to be replaced. */
void perf_totals_carry(struct perf_instance *);

/* Records a gap in the count of every member. */
void perf_totals_gap(struct perf_instance *, const char *cause);

#endif
