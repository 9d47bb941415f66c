/* SPDX-License-Identifier: BSD-2-Clause */

/* The functions that annotate shows, and what each address in them cost. */

#ifndef PMCCTL_ANNOTATE_HOT_CODE_H
#define PMCCTL_ANNOTATE_HOT_CODE_H

#include "pmcctl/profile/profile.h"

/*
 * The total includes calls to other functions.  In a recursion a sample counts
 * only for the innermost call, so that the parts add up to the whole.
 */
struct code_cost {
	struct cost self, total;
};

struct hot_address {
	uint64_t address;
	uint32_t frame;
	struct code_cost cost;
};

/* A real function, or the parts of one that are an inlined function's. */
struct hot_function {
	const struct frame *real;    /* any frame of it */
	const struct frame *inlined; /* likewise, or NULL for all of it */
	struct code_cost cost;
	struct hot_address *addresses; /* in order */
	size_t naddresses;
};

struct hot_code {
	struct hot_function *functions; /* the costliest first */
	size_t count;
};

/*
 * Finds the functions that have samples of the event.  If there are flags, by
 * frame, only the flagged functions are found, whether they are real or
 * inlined.
 */
struct hot_code hot_code_find(
    const struct profile *, uint32_t event, const bool *wanted);
void hot_code_free(struct hot_code *);

void code_cost_add(struct code_cost *, struct code_cost);

/* Orders costs with the highest first. */
int code_cost_order(const struct code_cost *, const struct code_cost *);

#endif
