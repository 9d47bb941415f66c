/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_PROFILE_SUMMARY_H
#define PMCCTL_PROFILE_SUMMARY_H

#include "pmcctl/profile/selection.h"

struct rank {
	uint32_t task, frame; /* labels */
	struct costs costs;   /* a recursive call adds to the total once */
	bool inlined;	      /* wherever it was seen */
};

/*
 * Returns rows for free(3), ordered by cost or, with a base, by change.  With a
 * relation a row is a direct caller or callee of the subject, and its costs are
 * those of the called function in the calls between the two.
 */
struct rank *summary_rank(
    const struct selection *, bool by_total, size_t *count);

/* Returns the costs of the subject itself. */
struct costs summary_subject(const struct selection *);

#endif
