/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Scales a count that the kernel multiplexes.  Time is cut into spans of at
 * least one rotation, each scaled on its own, so that the total never falls and
 * is the same however often it is read.
 */

#include <sys/param.h>

#include <math.h>

#include "core/scale.h"

/* Other programs' events lengthen the rotation, and pmcd cannot see them. */
#define SPAN_TICKS_MIN 8
#define SPAN_TICKS_MAX 256

/* A span is not scaled until the event has run for this long in it. */
#define RUNNING_MIN_NS 500000

#define BURST_DECAY (1 - 1.0 / 1024)
#define SPREAD_MEMORY 8 /* spans */

/*
 * A variance from n spans is itself uncertain, so it is raised by a factor of 1
 * + (FEW_SPANS / n)^2, which is more than Student's t would require.
 */
#define FEW_SPANS 8.0
#define SPANS_MAX 1000

/*
 * A jump is the change in rate from one span to the next.  A span's variance
 * weights its own jump and the recent average by these factors.
 */
#define OWN_JUMP 0.5
#define USUAL_JUMP 0.35

/* The first span has no predecessor, so its jump is this part of its rate. */
#define FIRST_JUMP 0.5

static double
rate_of(uint64_t raw, uint64_t running_ns)
{
	return (running_ns > 0 ? (double)raw / (double)running_ns : 0);
}

uint64_t
scale_span_ns(struct rotation rotation)
{
	return (rotation.tick_ns *
	    MIN(MAX(rotation.groups, SPAN_TICKS_MIN), SPAN_TICKS_MAX));
}

/*
 * The more turns an event has in a span, the more of a jump is real change and
 * the less is error.  Returns the weight that its variance is given for that.
 */
static double
turns_weight(struct raw_count span, struct rotation rotation)
{
	double ticks_per_turn = fmax(
	    rotation.groups, (double)span.enabled_ns / (double)span.running_ns);

	return (sqrt(fmin(1, ticks_per_turn / SPAN_TICKS_MIN)));
}

static void
close_span(struct scale *scale, struct count *count, struct raw_count span,
    double missed_ns, struct rotation rotation)
{
	double rate = rate_of(span.raw, span.running_ns);
	double jump = scale->last.running_ns == 0 ?
	    rate * FIRST_JUMP :
	    rate - rate_of(scale->last.raw, scale->last.running_ns);
	double spread = jump * jump / 2;

	scale->filled += rate * missed_ns;
	scale->spans += scale->spans < SPANS_MAX;
	scale->spread +=
	    (spread - scale->spread) / fmin(scale->spans, SPREAD_MEMORY);
	scale->variance += (OWN_JUMP * spread + USUAL_JUMP * scale->spread) *
	    missed_ns * (double)span.enabled_ns * turns_weight(span, rotation);
	if (scale->last.running_ns > 0 && missed_ns > 0)
		count->burst = fmax(count->burst * BURST_DECAY,
		    fabs(jump) * (double)span.running_ns);
	scale->last = span;
}

bool
scale_update(struct scale *scale, struct count *count, struct raw_count now,
    struct rotation rotation)
{
	struct raw_count span;
	double missed_ns, rate, spread;
	bool steady = false;

	/* A sum over threads is not atomic, and can seem to step back. */
	if (now.raw < count->raw || now.enabled_ns < count->enabled_ns ||
	    now.running_ns < count->running_ns)
		return (false);
	span.raw = now.raw - scale->start.raw;
	span.enabled_ns = now.enabled_ns - scale->start.enabled_ns;
	span.running_ns = now.running_ns - scale->start.running_ns;
	missed_ns = span.enabled_ns > span.running_ns ?
	    (double)(span.enabled_ns - span.running_ns) :
	    0;
	if (span.enabled_ns >= scale_span_ns(rotation) &&
	    span.running_ns >= RUNNING_MIN_NS) {
		close_span(scale, count, span, missed_ns, rotation);
		scale->start = now;
		steady = missed_ns == 0;
		missed_ns = 0;
	}

	/*
	 * The open span is filled in provisionally.  If that overshoots, the
	 * total stays put until the closed spans catch up, so there is no bias.
	 */
	rate = rate_of(scale->last.raw + span.raw,
	    scale->last.running_ns + span.running_ns);
	spread = scale->last.running_ns > 0 ? scale->spread : rate * rate / 2;
	count_advance(count, now, scale->filled + rate * missed_ns);
	count->variance = scale->variance;
	count->edge = spread * missed_ns * missed_ns;
	if (scale->spans > 0 && scale->spans < SPANS_MAX)
		count->edge +=
		    scale->variance * pow(FEW_SPANS / scale->spans, 2);
	return (steady);
}
