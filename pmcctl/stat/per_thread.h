/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_STAT_PER_THREAD_H
#define PMCCTL_STAT_PER_THREAD_H

#include "pmcctl/stat/parts.h"

/* Returns the spec of the session on the whole target. */
struct pmcd_spec *threads_whole_spec(const struct options *);

/*
 * Adds a part for each thread of the target.  Their rows are joined event by
 * event, the largest value first.
 */
int threads_open(struct parts *, struct pmcd *);

#endif
