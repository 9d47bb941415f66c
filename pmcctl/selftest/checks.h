/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_SELFTEST_CHECKS_H
#define PMCCTL_SELFTEST_CHECKS_H

#include "pmcctl/selftest/measure.h"

/* One core type, as one source counts it. */
struct subject {
	const char *source, *core;
	int cpu;	    /* one of that type, or -1 if none may be used */
	int general, fixed; /* its numbers of counters */
	uint64_t turns;	    /* of the loop, in about a millisecond */
	double instructions, branches; /* as counted, or 0 */
};

/* These run checks, and add their verdicts. */
void check_software(const int *cpus, size_t ncpus);
void check_core_type(struct subject *);
void check_migration(const char *source, const int *cpus, size_t ncpus);
void check_agreement(const struct subject *, const struct subject *);

#endif
