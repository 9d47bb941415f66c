/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns what a lane's descriptors say into its members' tallies and gaps. */

#ifndef PMCD_SOURCE_PERF_TOTALS_H
#define PMCD_SOURCE_PERF_TOTALS_H

#include "source/perf/instance.h"

/* Reads the kernel.  After GROUP_EVICTED, the lane must be started again. */
enum group_read perf_tally_update(struct perf_instance *, uint64_t rotation_ns);

/* Keeps the totals of descriptors that are about to be replaced. */
void perf_tally_carry(struct perf_instance *);

void perf_tally_gap(struct perf_instance *, const char *cause);

#endif
