/* SPDX-License-Identifier: BSD-2-Clause */

/* Time is measured in slices here, so that no constant depends on theirs. */

#include <math.h>

#include "core/estimate.h"

#define MEMORY 256 /* samples that the averages go back */
#define SETTLED 8  /* samples before they are trusted */

/* Of a gap's variance, the parts due to its own step and to the usual one. */
#define OWN_STEP 0.27
#define USUAL_STEP 0.08

#define BURST_DECAY (1 - 1.0 / 1024)
#define SLOPE_DOUBT 2	 /* the square of the t-value at which it is halved */
#define TAIL_WEIGHT 0.75 /* of the last sample against the mean */
#define NOISE_MIN 0.01	 /* below which differences do not matter */
#define LOST_ERROR 0.25	 /* of a rate that no log bears out */

static double
square(double x)
{
	return (x * x);
}

/* Unlike fmin() and fmax() this is no call, which the budget would notice. */
static double
clamp(double x, double limit)
{
	return (x > limit ? limit : x < -limit ? -limit : x);
}

void
timeline_add(struct timeline *line, struct stretch stretch)
{
	if (stretch.reference == NO_REFERENCE) {
		stretch.reference = 0;
		line->breaks++;
	}
	line->ns += stretch.ns;
	line->reference += stretch.reference;
	line->last = stretch;
}

static void
mark(struct estimate *e, const struct timeline *line)
{
	e->ns = line->ns;
	e->reference = line->reference;
	e->breaks = line->breaks;
	e->on_ns = e->on_reference = e->on_count = 0;
}

void
estimate_begin(
    struct estimate *e, const struct timeline *line, struct count *tally)
{
	tally->variance += tally->edge;
	tally->edge = 0;
	*e = (struct estimate){
		.filled = (double)(tally->value - tally->raw),
		.burst = tally->burst,
		.prior = -1,
		.variance = tally->variance,
		.filled_ns = tally->enabled_ns - tally->running_ns,
		.accounted = { tally->raw, 0, tally->running_ns },
	};
	mark(e, line);
}

void
estimate_inherit(
    struct estimate *e, const struct timeline *line, const struct count *tally)
{
	if (tally->running_ns > 0)
		e->prior = (double)tally->raw / (double)tally->running_ns *
		    line->slice_ns;
}

/* The time that the event has been off since its last sample. */
static uint64_t
gap_ns(const struct estimate *e, const struct timeline *line)
{
	return (line->ns - e->ns - e->on_ns);
}

/* What the reference did over that gap, beyond going on at a rate. */
static double
surprise(const struct estimate *e, const struct timeline *line, double gap,
    double rate)
{
	if (line->breaks != e->breaks || e->last.reference < 0)
		return (0);
	return ((double)(line->reference - e->reference - e->on_reference) -
	    gap * rate);
}

/*
 * Regresses steps on steps, so that a change of phase does not pass for a
 * relation.  A weak one is shrunk, and none may be far beyond proportion.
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
			(e->xx * (evidence + SLOPE_DOUBT * e->xx * e->yy)),
		    2 * e->mean.event / e->mean.reference);
}

/* Draws a line across the gap, and bends it as the reference bent. */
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
		surprise(e, line, gap, (now.reference + e->last.reference) / 2);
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
    struct estimate *e, const struct timeline *line, uint64_t count)
{
	double scale;

	e->on_ns += line->last.ns;
	e->on_reference += line->last.reference;
	e->on_count += count;
	e->accounted.raw += count;
	e->accounted.running_ns += line->last.ns;

	/* A glimpse is no ground for a rate; it counts with the next turn. */
	if ((double)e->on_ns < line->slice_ns * (line->last.finished ? 0.5 : 2))
		return;
	scale = line->slice_ns / (double)e->on_ns;
	close_gap(e, line,
	    (struct rates){ (double)e->on_count * scale,
		line->breaks == e->breaks ? (double)e->on_reference * scale :
					    -1 });
	mark(e, line);
}

/* The log can be a little ahead of the totals, so this has a sign. */
static double
slices_between(const struct timeline *line, uint64_t from_ns, uint64_t to_ns)
{
	return ((double)(int64_t)(to_ns - from_ns) / line->slice_ns);
}

/*
 * Missed time that the log does not show is filled at the rate of the counts
 * that it does not show either, or failing that at the usual one.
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
    struct count *tally, struct raw_count now)
{
	double rate = e->mean.event, bend = 0, tail, spread;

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
		bend = e->slope *
		    surprise(e, line, (double)gap_ns(e, line) / line->slice_ns,
			e->mean.reference +
			    TAIL_WEIGHT *
				(e->last.reference - e->mean.reference));
	}
	count_advance(tally, now, e->filled + tail * rate + bend);
	tally->blind &= e->prior < 0;
	tally->variance = e->variance;
	tally->edge = spread * fabs(tail) * (fabs(tail) + 1) / 2;
	tally->burst = e->burst;
}

double
estimate_noise(const struct estimate *e)
{
	if (e->samples < SETTLED)
		return (0);
	/* One count more, so that a rare event does not pass for all noise. */
	return (fmax(sqrt(e->spread / 2) / (e->mean.event + 1), NOISE_MIN));
}
