/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_STAT_DERIVED_H
#define PMCCTL_STAT_DERIVED_H

#include "pmcctl/stat/rows.h"

struct derived {
	double value;
	int decimals;
	bool percent;
	const char *label;	/* for the table */
	const char *perf_label; /* as perf stat -x spells it */
};

/*
 * Each returns false if the row has no such value.  The labels are still set if
 * it is only a count that is missing.
 */
bool derived_ratio(
    const struct rows *, const struct row *, double elapsed, struct derived *);
bool derived_rate(const struct row *, double seconds, struct derived *);

/* Whether that ratio is a clock's, which --metric-only leaves out. */
bool derived_is_utilization(const struct row *);

/* The CPU time in seconds that a clock event saw on that row's CPU, or 0. */
double derived_cpu_time(const struct rows *, const struct row *);

#endif
