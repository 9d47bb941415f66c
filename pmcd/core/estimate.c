/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Estimates what a multiplexed event missed.  A sample is the event's rate over
 * one spell on a counter, and a gap is the time between two.  Time is measured
 * in slices, so that no constant depends on their length.
 */

#include <math.h>

#include "core/estimate.h"

#define MEMORY 256 /* samples that the averages go back */
#define SETTLED 8  /* samples before they are trusted */

/* Of a gap's variance, the parts due to its own step and to the usual one. */
#define OWN_STEP 0.27
#define USUAL_STEP 0.08

#define BURST_DECAY (1 - 1.0 / 1024)
#define SLOPE_SHRINK 2	 /* the square of the t-value at which it is halved */
#define TAIL_WEIGHT 0.75 /* of the last sample against the mean */
#define NOISE_MIN 0.01	 /* below which differences do not matter */
#define LOST_ERROR 0.25	 /* of a rate that the log cannot confirm */

static double
square(double x)
{
	return (x * x);
}

/* Unlike fmin() and fmax() this needs no library call, and it runs often. */
static double
clamp(double x, double limit)
{
	return (x > limit ? limit : x < -limit ? -limit : x);
}

void
timeline_add(struct timeline *line, struct segment segment)
{
	if (segment.reference == NO_REFERENCE) {
		segment.reference = 0;
		line->breaks++;
	}
	line->ns += segment.ns;
	line->reference += segment.reference;
	line->last = segment;
}

static void
start_sample(struct estimate *e, const struct timeline *line)
{
	e->ns = line->ns;
	e->reference = line->reference;
	e->breaks = line->breaks;
	e->on_ns = e->on_reference = e->on_count = 0;
}

void
estimate_begin(
    struct estimate *e, const struct timeline *line, struct count *count)
{
	count->variance += count->edge;
	count->edge = 0;
	*e = (struct estimate){
		.filled = (double)(count->value - count->raw),
		.burst = count->burst,
		.prior = -1,
		.variance = count->variance,
		.filled_ns = count->enabled_ns - count->running_ns,
		.accounted = { count->raw, 0, count->running_ns },
	};
	start_sample(e, line);
}

void
estimate_inherit(
    struct estimate *e, const struct timeline *line, const struct count *count)
{
	if (count->running_ns > 0)
		e->prior = (double)count->raw / (double)count->running_ns *
		    line->slice_ns;
}

/* The time that the event has been off since its last sample. */
static uint64_t
gap_ns(const struct estimate *e, const struct timeline *line)
{
	return (line->ns - e->ns - e->on_ns);
}

/* How far the reference's count over that gap exceeds that of a steady rate. */
static double
reference_excess(const struct estimate *e, const struct timeline *line,
    double gap, double rate)
{
	if (line->breaks != e->breaks || e->last.reference < 0)
		return (0);
	return ((double)(line->reference - e->reference - e->on_reference) -
	    gap * rate);
}

/*
 * Regresses changes in the event's rate on changes in the reference's, so that
 * a new program phase is not mistaken for a correlation.  A weak slope is
 * shrunk, and none may exceed twice the ratio of the mean rates.
 */
static void
learn_slope(struct estimate *e, struct rates step, double weight)
{
	double evidence;

	e->xx += (square(step.reference) - e->xx) * weight;
	e->xy += (step.reference * step.event - e->xy) * weight;
	e->yy += (square(step.event) - e->yy) * weight;
	evidence = square(e->xy) * e->samples;
	e->slope = 0;
	if (e->samples >= SETTLED && evidence > 1 && e->mean.reference > 0)
		e->slope = clamp(e->xy * evidence /
			(e->xx * (evidence + SLOPE_SHRINK * e->xx * e->yy)),
		    2 * e->mean.event / e->mean.reference);
}

/* Interpolates linearly across the gap, and corrects that by the reference. */
static void
close_gap(struct estimate *e, const struct timeline *line, struct rates now)
{
	double gap = (double)gap_ns(e, line) / line->slice_ns, weight, jump;
	double length = (double)e->on_ns / line->slice_ns;
	struct rates step;

	if (e->samples == 0)
		e->last = now;
	step.event = now.event - e->last.event;
	step.reference = now.reference < 0 || e->last.reference < 0 ?
	    0 :
	    now.reference - e->last.reference;
	jump = fabs(step.event - e->slope * step.reference);

	e->filled += gap * (now.event + e->last.event) / 2 +
	    e->slope *
		reference_excess(
		    e, line, gap, (now.reference + e->last.reference) / 2);
	e->variance += gap * (gap + length) *
	    (OWN_STEP * square(jump) + USUAL_STEP * e->spread);
	e->filled_ns += gap_ns(e, line);

	e->samples += e->samples < MEMORY;
	weight = 1.0 / e->samples;
	e->mean.event += (now.event - e->mean.event) * weight;
	if (now.reference >= 0)
		e->mean.reference +=
		    (now.reference - e->mean.reference) * weight;
	e->spread += (square(jump) - e->spread) * weight;
	e->burst =
	    jump * length > e->burst ? jump * length : e->burst * BURST_DECAY;
	learn_slope(e, step, weight);
	e->last = now;
}

void
estimate_observe(
    struct estimate *e, const struct timeline *line, uint64_t events)
{
	double scale;

	e->on_ns += line->last.ns;
	e->on_reference += line->last.reference;
	e->on_count += events;
	e->accounted.raw += events;
	e->accounted.running_ns += line->last.ns;

	/* A very short spell gives no rate; it is added to the next one. */
	if ((double)e->on_ns < line->slice_ns * (line->last.finished ? 0.5 : 2))
		return;
	scale = line->slice_ns / (double)e->on_ns;
	close_gap(e, line,
	    (struct rates){ (double)e->on_count * scale,
		line->breaks == e->breaks ? (double)e->on_reference * scale :
					    -1 });
	start_sample(e, line);
}

/* The log can be a little ahead of the totals, so this has a sign. */
static double
slices_between(const struct timeline *line, uint64_t from_ns, uint64_t to_ns)
{
	return ((double)(int64_t)(to_ns - from_ns) / line->slice_ns);
}

/*
 * The log of slices can overflow.  This estimates the waiting time that the
 * lost entries covered, at the rate that was counted during them, or at the
 * usual rate if too little was.
 */
static void
fill_lost(struct estimate *e, const struct timeline *line, struct raw_count now,
    double usual)
{
	uint64_t missed_ns = now.enabled_ns - now.running_ns - gap_ns(e, line);
	double lost = slices_between(line, e->filled_ns, missed_ns);
	double seen =
	    slices_between(line, e->accounted.running_ns, now.running_ns);
	double rate = usual;

	if (seen >= 1 && now.raw >= e->accounted.raw) {
		rate = (double)(now.raw - e->accounted.raw) / seen;
		e->accounted = now;
	}
	if (lost < 1 || now.running_ns == 0)
		return;
	e->filled += lost * rate;
	e->variance += square(lost) *
	    (e->spread / 2 + square(LOST_ERROR * fmax(rate, usual)));
	e->filled_ns = missed_ns;
}

void
estimate_report(struct estimate *e, const struct timeline *line,
    struct count *count, struct raw_count now)
{
	double rate = e->mean.event, correction = 0, tail, spread;

	if (e->samples == 0 && now.running_ns > 0)
		rate =
		    (double)now.raw / slices_between(line, 0, now.running_ns);
	else if (e->samples == 0)
		rate = fmax(e->prior, 0);
	fill_lost(e, line, now, rate);

	/* The gap that is still open has a sample on one side only. */
	tail =
	    slices_between(line, e->filled_ns, now.enabled_ns - now.running_ns);
	spread = e->spread + square(rate) / pow(e->samples + 1, 3);
	if (e->samples > 0) {
		rate += TAIL_WEIGHT * (e->last.event - rate);
		correction = e->slope *
		    reference_excess(e, line,
			(double)gap_ns(e, line) / line->slice_ns,
			e->mean.reference +
			    TAIL_WEIGHT *
				(e->last.reference - e->mean.reference));
	}
	count_advance(count, now, e->filled + tail * rate + correction);
	count->blind &= e->prior < 0;
	count->variance = e->variance;
	count->edge = spread * fabs(tail) * (fabs(tail) + 1) / 2;
	count->burst = e->burst;
}

double
estimate_noise(const struct estimate *e)
{
	if (e->samples < SETTLED)
		return (0);
	/* Adding 1 keeps a rare event from looking like pure noise. */
	return (fmax(sqrt(e->spread / 2) / (e->mean.event + 1), NOISE_MIN));
}
