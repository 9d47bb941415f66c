/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Fills in what an event missed while it was off its counter, from the log of
 * the slices.  Counts and times come from exact totals, so a log with holes
 * makes the fill worse and loses nothing.  docs/multiplexing.md has the method.
 */

#ifndef PMCD_CORE_ESTIMATE_H
#define PMCD_CORE_ESTIMATE_H

#include <stdbool.h>
#include <stdint.h>

#include "core/count.h"

#define NO_REFERENCE UINT64_MAX

/* A slice, or the part of one up to a task switch or a read. */
struct segment {
	uint64_t ns;
	uint64_t reference; /* the count of an event that is always on */
	bool finished;	    /* the slice ended with it */
};

/* The segments of one CPU, or of one set of threads, end to end. */
struct timeline {
	double slice_ns; /* the caller's to set; the rest starts zeroed */
	uint64_t ns;
	uint64_t reference;
	uint64_t breaks; /* segments that had no reference */
	struct segment last;
};

/* Counts per slice of time. */
struct rates {
	double event;
	double reference;
};

struct estimate {
	/* The timeline at the last sample, and the event's running since. */
	uint64_t ns, reference, breaks;
	uint64_t on_ns, on_reference, on_count;

	unsigned samples; /* up to the number that the averages remember */
	struct rates last, mean;
	double xx, xy, yy; /* mean products of steps in the two rates */
	double slope;	   /* of the event's rate against the reference's */
	double spread;	   /* mean square of the steps left unexplained */
	double burst;
	double prior; /* the rate before the first sample, or -1 */

	double filled; /* the estimate for the closed gaps, */
	double variance;
	uint64_t filled_ns;	    /* and their length */
	struct raw_count accounted; /* as far as the log explains */
};

void timeline_add(struct timeline *, struct segment);

/*
 * Starts from a count that is up to date, and forgets the rates.  Call it when
 * an event starts, and when rotation starts or stops.
 */
void estimate_begin(struct estimate *, const struct timeline *, struct count *);

/* Until its first sample, uses the rate of another count of the same work. */
void estimate_inherit(
    struct estimate *, const struct timeline *, const struct count *);

/* Records that the event was on a counter for the timeline's last segment. */
void estimate_observe(
    struct estimate *, const struct timeline *, uint64_t events);

/* Brings the count up to exact totals, whose log has been observed. */
void estimate_report(struct estimate *, const struct timeline *, struct count *,
    struct raw_count);

/* How much the event's rate varies, relative to its mean; 0 if unknown. */
double estimate_noise(const struct estimate *);

#endif
