/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_SELFTEST_MEASURE_H
#define PMCCTL_SELFTEST_MEASURE_H

#include "pmcctl/base/options.h"
#include "pmcctl/selftest/verdict.h"
#include "pmcctl/selftest/worker.h"

#define ROWS_MAX 64

struct measurement {
	/* The caller sets these. */
	const char *source; /* of hardware events; NULL if there are none */
	const char *events;
	uint64_t period; /* unless 0, the events are sampled */
	bool estimates;	 /* rows need not be exact */
	struct work work;

	/* These are the results.  A row that has no value has NAN. */
	struct {
		double value, low, high;
		bool exact;
	} rows[ROWS_MAX];
	double delivered, lost, throttled; /* of the first event */
	int64_t cpu_ns, elapsed_ns;
	bool crowded;	    /* it failed for want of counters */
	struct verdict why; /* if it failed */
};

/*
 * Connects.  Root gets a private daemon, unless it names a socket, so that the
 * source can be changed without touching the machine's daemon.
 */
void measure_connect(const struct options *);

/* Returns the reply to "info", or dies. */
json_t *measure_info(void);

/*
 * Makes hardware events use a source, and returns the reply to "info" under it.
 * If that cannot be done, it returns NULL and the verdict says why.
 */
json_t *measure_select(const char *source, struct verdict *);

/* Counts the events over the work.  Returns whether there are results. */
bool measure_work(struct measurement *);

/* Judges the samples of a measurement that should have had so many. */
struct verdict judge_samples(const struct measurement *, int expected);

#endif
