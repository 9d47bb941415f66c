/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_EXPLAIN_ACCOUNT_H
#define PMCCTL_EXPLAIN_ACCOUNT_H

#include <sys/resource.h>

#include "pmcctl/explain/census.h"
#include "pmcctl/explain/explanation.h"

#define ACCOUNT_EVENTS "task-clock,page-faults,major-faults,context-switches"

/*
 * Divides the elapsed time, given a reading of those events.  The usage is that
 * of a command which was the target and has ended, or else NULL.
 */
void account_build(struct explanation *, const json_t *reading,
    const struct census *, const struct rusage *);

#endif
