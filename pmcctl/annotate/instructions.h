/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_ANNOTATE_INSTRUCTIONS_H
#define PMCCTL_ANNOTATE_INSTRUCTIONS_H

#include "pmcctl/annotate/listing.h"

/* What listing_make() works from. */
struct maker {
	struct listing *listing;
	struct profile *profile;
	const struct hot_function *function;
	struct source_files *sources;
	const struct options *options;
};

/*
 * Fills in a listing's instructions, without their costs and lines, and its
 * "problem" and "code".  Returns whether the file that ran is at hand.
 */
bool instructions_find(const struct maker *);

#endif
