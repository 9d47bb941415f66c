/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_SELFTEST_WORKER_H
#define PMCCTL_SELFTEST_WORKER_H

#include <sys/types.h>

#include <stddef.h>
#include <stdint.h>

#define TURN_INSTRUCTIONS 2 /* of which one is a branch */

/* Known work, which is done in full on each of some CPUs in turn. */
struct work {
	const int *cpus;
	size_t ncpus;
	uint64_t turns; /* of the loop */
	uint64_t system_calls;
	uint64_t page_faults;
};

/* Starts the process that does the work.  It ends when pmcctl does. */
void worker_start(void);
pid_t worker_pid(void);

/* Returns the CPU time that the work took, in nanoseconds, or dies. */
int64_t worker_run(const struct work *);

#endif
