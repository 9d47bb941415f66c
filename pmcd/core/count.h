/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What is known of one event's count.  A source's counts only grow, so the
 * difference of two is the count of the window between them.
 */

#ifndef PMCD_CORE_COUNT_H
#define PMCD_CORE_COUNT_H

#include <stdbool.h>
#include <stdint.h>

/* The kernel's running totals, or their growth over a span. */
struct raw_count {
	uint64_t raw;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct count {
	uint64_t value; /* grows by at least as much as raw */
	uint64_t raw;
	uint64_t enabled_ns;
	uint64_t running_ns;
	double variance; /* of value */
	uint32_t gaps;	 /* grows when some time goes wholly unmeasured */

	/* These describe the present, and do not accumulate. */
	bool blind;	 /* it has been enabled, but never on a counter */
	double edge;	 /* variance of the part of value that is provisional */
	double burst;	 /* the largest recent jump between two samples */
	uint64_t lag;	 /* by how much a remainder's value may be behind */
	const char *gap; /* the cause of the last gap; static */
	uint16_t peers; /* other CPUs that take their turns at the same times */
	uint16_t parts; /* counts that were added up to make this one */
	uint32_t gap_order; /* higher for a later gap, in any count */
};

enum count_state {
	COUNT_EXACT,
	COUNT_ESTIMATED,
	COUNT_PARTIAL,
	COUNT_UNCOUNTED,
	COUNT_UNSUPPORTED
};

extern const char *const count_state_names[]; /* as on the wire */

/* The state and the bounds of a count. */
struct count_result {
	enum count_state state;
	uint64_t value, low; /* meaningless if uncounted or unsupported */
	uint64_t high;	     /* meaningful only if exact or estimated */
	const char *reason;
};

/*
 * Takes new totals, and an estimate of all that they have missed.  If an
 * earlier estimate was higher it is kept, so that the value never falls.
 */
void count_advance(struct count *, struct raw_count, double missed);

void count_add(struct count *sum, const struct count *);

/*
 * Replaces baseline with now - baseline.  That turns a starting point into the
 * window since then, and a window into the starting point from which it goes
 * on.
 */
void count_since(struct count *baseline, const struct count *now);

void count_gap(struct count *, const char *cause);
struct count_result count_classify(const struct count *);

#endif
