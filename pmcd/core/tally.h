/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What is known of one event's count.  A source's tallies only grow, so the
 * difference of two is the tally of the window between them.
 */

#ifndef PMCD_CORE_TALLY_H
#define PMCD_CORE_TALLY_H

#include <stdbool.h>
#include <stdint.h>

/* The kernel's running totals, or their growth over a span. */
struct sample {
	uint64_t raw;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct tally {
	uint64_t value; /* grows by at least as much as raw */
	uint64_t raw;
	uint64_t enabled_ns;
	uint64_t running_ns;
	double variance; /* of value */
	uint32_t gaps;	 /* grows when a stretch goes wholly unmeasured */

	/* These describe the present, and do not accumulate. */
	bool blind;	 /* some enabled time has no sample to go by yet */
	double edge;	 /* variance of the part of value that is provisional */
	double burst;	 /* the largest recent jump between two samples */
	const char *gap; /* the cause of the last gap; static */
	uint16_t peers; /* other CPUs that take their turns at the same times */
	uint16_t parts; /* tallies that were added up to make this one */
	uint32_t gap_order; /* higher for a later gap, of whichever tally */
};

enum count_state {
	COUNT_EXACT,
	COUNT_ESTIMATED,
	COUNT_PARTIAL,
	COUNT_UNCOUNTED,
	COUNT_UNSUPPORTED
};

extern const char *const count_state_names[]; /* as on the wire */

/* What may be claimed from a window's tally. */
struct verdict {
	enum count_state state;
	uint64_t value; /* up to COUNT_PARTIAL */
	uint64_t low;	/* up to COUNT_PARTIAL */
	uint64_t high;	/* up to COUNT_ESTIMATED */
	const char *reason;
};

/*
 * Takes on new totals, and a guess at all that they have missed.  If an earlier
 * guess was higher, the value waits for this one to catch up.
 */
void tally_advance(struct tally *, struct sample, double missed);

void tally_add(struct tally *sum, const struct tally *);

/*
 * Replaces mark with now - mark.  That turns a starting point into the window
 * since, and a window into the starting point from which it goes on.
 */
void tally_since(struct tally *mark, const struct tally *now);

void tally_gap(struct tally *, const char *cause);
struct verdict tally_judge(const struct tally *);

#endif
