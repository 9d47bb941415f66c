/* SPDX-License-Identifier: BSD-2-Clause */

/* What pmcctl bench has measured: a value by quantity, command and round. */

#ifndef PMCCTL_BENCH_RESULTS_H
#define PMCCTL_BENCH_RESULTS_H

#include "pmcctl/base/hash_table.h"
#include "pmcctl/bench/estimate.h"

#define UNIT_SECONDS "s"
#define UNIT_BYTES "B"

enum quantity_kind {
	QUANTITY_USAGE, /* times and memory */
	QUANTITY_EVENT,
	QUANTITY_METRIC,
	QUANTITY_REGION,
	QUANTITY_KINDS
};

/* What --fail-above makes of a change. */
enum gate {
	GATE_PASSED,	     /* or it is not judged */
	GATE_UNDECIDED,	     /* it passes, but may be above the limit */
	GATE_TOO_FEW_ROUNDS, /* to prove a rise that its interval shows */
	GATE_MISSING,
	GATE_EXCEEDED
};

/* A change and its 95% interval. */
struct interval {
	double value, low, high;
};

/* One command's values of a quantity.  They stop at the first that is missing.
 */
struct series {
	double *values;
	long count;
	char *reason;	/* why they stopped, or NULL */
	bool estimated; /* the event took turns on a counter */

	/* judge_results() sets the rest. */
	struct summary summary;
	bool compared; /* with the first command, so that these two are set: */
	struct interval amount, percent;
	enum gate gate;
};

struct quantity {
	enum quantity_kind kind;
	const char *name;
	const char *suffix; /* as from row_suffix() */
	char *unit;
	bool judged;
	bool required; /* it was asked for, so must not be missing */
	double slack;  /* a rise no greater than this amount always passes */
	struct series *series; /* for each command */
};

/* Starts zeroed but for ncommands. */
struct results {
	size_t ncommands;
	long rounds; /* that are complete */
	struct hash_table quantities;
};

/* Returns the quantity of that kind and name, and makes it if need be. */
struct quantity *results_find(
    struct results *, enum quantity_kind, const char *name, const char *unit);

/* Returns the quantities in the order of their making, and then NULL. */
struct quantity *results_quantity(const struct results *, size_t index);

/* Adds a value to the round in progress. */
void results_add(const struct results *, struct series *, double value);

/* Whether the series has a value for each complete round. */
bool results_complete(const struct results *, const struct series *);

void results_free(struct results *);

#endif
