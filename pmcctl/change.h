/* SPDX-License-Identifier: BSD-2-Clause */

/* How one event's count differs between two sets of runs. */

#ifndef PMCCTL_CHANGE_H
#define PMCCTL_CHANGE_H

#include "pmcctl/output/rows.h"

enum verdict {
	VERDICT_UNKNOWN,  /* the two cannot be compared */
	VERDICT_UNTESTED, /* a single run says nothing about the noise */
	VERDICT_SAME,	  /* the interval holds zero */
	VERDICT_MORE,
	VERDICT_FEWER
};

struct change {
	const struct row *old, *new; /* either may be NULL */
	const struct row *row;	     /* one that is not */
	enum verdict verdict;
	char reason[640]; /* for VERDICT_UNKNOWN */
	/* In the event's unit.  The margin is that of a 95% interval. */
	double difference, margin;
};

void change_assess(
    struct change *, const struct row *old, const struct row *new);

/* Whether a side was counted whole in each run that had it.  It may be NULL. */
bool change_side_counted(const struct row *);
bool change_has_interval(const struct change *);

/* An amount in percent of the old mean; infinite if only that mean is zero. */
double change_percent(const struct change *, double amount);

/* Whether it rose by more than that percentage, and beyond the noise. */
bool change_exceeds(const struct change *, double percent);

#endif
