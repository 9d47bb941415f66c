/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The boundary between two files of a recording, as a time on each CPU.
 *
 * Two sessions that both sample an event each read the clock for it, so a time
 * that falls between their two readings would put it in both files or neither.
 * The kernel takes both samples without leaving the CPU.  So a time that this
 * process has read while it was on that CPU cannot fall between them.
 */

#ifndef PMCCTL_RECORD_BOUNDARY_H
#define PMCCTL_RECORD_BOUNDARY_H

#include <stdint.h>

#define BOUNDARY_CPUS 1024

/* Times are CLOCK_MONOTONIC.  On each CPU, the later of the two counts. */
struct boundary {
	uint64_t time_ns;
	uint64_t cpu_ns[BOUNDARY_CPUS];
};

uint64_t boundary_on(const struct boundary *, int cpu);

/*
 * Runs on each CPU that it may, and reads the time there into the boundary.  It
 * visits no more of them after the deadline.
 */
void boundary_visit_cpus(struct boundary *, int64_t deadline_ns);

#endif
