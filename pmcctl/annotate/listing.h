/* SPDX-License-Identifier: BSD-2-Clause */

/* One function's instructions and source lines, with what each cost. */

#ifndef PMCCTL_ANNOTATE_LISTING_H
#define PMCCTL_ANNOTATE_LISTING_H

#include "pmcctl/annotate/hot_code.h"
#include "pmcctl/annotate/source_files.h"
#include "pmcctl/base/options.h"

struct code_line {
	const char *source;
	uint32_t number;
	const char *text; /* NULL if it cannot be had */
	struct code_cost cost;
};

struct instruction {
	uint64_t address;
	const char *text;	      /* NULL if it was not disassembled */
	const struct code_line *line; /* of the innermost function, or NULL */
	const char *inlined; /* that function, unless it is the listing's own */
	struct code_cost cost;
};

struct listing {
	const struct profile *profile;
	const struct event *event;
	const struct object *object;
	char *function;
	char *host; /* the function that it is inlined into, or NULL */
	struct code_cost cost;

	/* If this is not NULL, the instructions are only the sampled addresses.
	 */
	char *problem;
	struct instruction *instructions; /* in order of address */
	size_t ninstructions;
	struct code_line **lines; /* the costliest first */
	size_t nlines;

	struct hash_table line_table;
	struct profile code; /* it has a frame for each instruction */
};

/* The options give objdump's, --debug-dir and --full-names. */
void listing_make(struct listing *, struct profile *, uint32_t event,
    const struct hot_function *, struct source_files *, const struct options *);
void listing_free(struct listing *);

/* Returns a part of a cost in percent. */
double cost_share(struct cost part, struct cost whole);

/* Whether the self or the total share of the listing is at least so much. */
bool listing_reaches(
    const struct listing *, const struct code_cost *, double percent);

/* These leave out what is below the limit.  The table keeps some context. */
void listing_print(FILE *, const struct listing *, double percent_limit);
void listing_print_json(FILE *, const struct listing *, double percent_limit);

#endif
