/* SPDX-License-Identifier: BSD-2-Clause */

/* Decides when pmcctl bench has run enough rounds, and what they show. */

#ifndef PMCCTL_BENCH_JUDGE_H
#define PMCCTL_BENCH_JUDGE_H

#include "pmcctl/base/options.h"
#include "pmcctl/bench/results.h"

struct rules {
	long
	    rounds; /* unless 0, exactly so many, whatever the next three say */
	double precision; /* in percent, half the width of a narrow interval */
	int64_t time_limit_ns;
	long fewest_rounds; /* that are run even after the time limit */
	double fail_above;  /* in percent, or infinity */
};

enum stop {
	STOP_NOT_YET,
	STOP_ROUNDS,
	STOP_NARROW,
	STOP_TIME,
	STOP_INTERRUPT
};

/* Takes the rules from the options and the defaults, or dies. */
void judge_read_rules(struct rules *, const struct options *);

/* To be called after each round, with the time since the first began. */
enum stop judge_stop(const struct results *, const struct rules *, int64_t ns);

/* Fills in each series' statistics.  It needs two rounds or more. */
void judge_results(struct results *, const struct rules *);

/* Whether any series has that outcome at the gate. */
bool judge_any(const struct results *, enum gate);

/* Whether something keeps the gate from passing, other than a rise. */
bool judge_is_inconclusive(const struct results *);

#endif
