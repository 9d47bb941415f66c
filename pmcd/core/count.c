/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Adds and subtracts counts, and decides the state and the 95% interval of one.
 */

#include <assert.h>
#include <math.h>
#include <stddef.h>

#include "core/count.h"

#define Z_95 1.96

/* The burst that is assumed of an event that has never been seen to vary. */
#define BURST_MIN 1.5

/* How much of the largest recent burst a second or more is likely to hide. */
#define BURST_PART 0.7

const char *const count_state_names[] = {
	[COUNT_EXACT] = "exact",
	[COUNT_ESTIMATED] = "estimated",
	[COUNT_PARTIAL] = "partial",
	[COUNT_UNCOUNTED] = "uncounted",
	[COUNT_UNSUPPORTED] = "unsupported",
};

/* Rounds to a count, saturating at both ends. */
static uint64_t
round_count(double value)
{
	if (value >= 0x1p63)
		return (UINT64_C(1) << 63);
	return (value > 0 ? (uint64_t)(value + 0.5) : 0);
}

void
count_advance(struct count *count, struct raw_count now, double missed)
{
	uint64_t filled = count->value - count->raw;
	uint64_t guess = round_count(missed);

	/*
	 * Time on a counter is exact, so the estimate of what was missed may
	 * rise only in a span that had some time off it.
	 */
	if (guess > filled &&
	    (now.enabled_ns - now.running_ns >
		    count->enabled_ns - count->running_ns ||
		count->blind))
		filled = guess;
	count->value = now.raw + filled;
	count->raw = now.raw;
	count->enabled_ns = now.enabled_ns;
	count->running_ns = now.running_ns;
	count->blind = now.running_ns == 0 && now.enabled_ns > 0;
}

static void
keep_later_gap(struct count *count, const struct count *other)
{
	if (other->gap != NULL &&
	    (count->gap == NULL || other->gap_order > count->gap_order)) {
		count->gap = other->gap;
		count->gap_order = other->gap_order;
	}
}

void
count_add(struct count *sum, const struct count *part)
{
	sum->value += part->value;
	sum->raw += part->raw;
	sum->enabled_ns += part->enabled_ns;
	sum->running_ns += part->running_ns;
	sum->variance += part->variance;
	sum->gaps += part->gaps;
	sum->blind |= part->blind;
	sum->edge += part->edge;
	sum->lag += part->lag;
	sum->parts++;
	if (part->peers > sum->peers)
		sum->peers = part->peers;
	if (part->burst > sum->burst)
		sum->burst = part->burst;
	keep_later_gap(sum, part);
}

void
count_since(struct count *baseline, const struct count *now)
{
	struct count window = *now;

	window.value -= baseline->value;
	window.raw -= baseline->raw;
	window.enabled_ns -= baseline->enabled_ns;
	window.running_ns -= baseline->running_ns;
	window.variance -= baseline->variance;
	window.gaps -= baseline->gaps;
	/* What the baseline lagged by may have come before the window. */
	window.raw -= baseline->lag < window.raw ? baseline->lag : window.raw;
	if (baseline->lag > window.lag)
		window.lag = baseline->lag;
	keep_later_gap(&window, baseline);
	*baseline = window;
}

void
count_gap(struct count *count, const char *cause)
{
	static uint32_t order;

	count->gaps++;
	count->gap_order = ++order;
	count->gap = cause;
}

/*
 * CPUs that take their turns together can err together, if their work is in
 * step, and then their errors do not cancel.
 */
static double
variance_of(const struct count *window)
{
	return ((fmax(window->variance, 0) + window->edge) *
	    fmax(1, fmin(window->peers + 1, window->parts)));
}

/*
 * Counts are skewed: a burst between two samples can only add.  So the upper
 * bound allows for one missed burst, and the lower one stops at what was seen.
 */
static void
bound(const struct count *window, struct count_result *result)
{
	double variance = variance_of(window);
	double burst = window->burst * BURST_PART *
	    sqrt(fmin(1, (double)window->enabled_ns * 1e-9));
	double missed = fmax(burst, BURST_MIN) *
	    ((double)window->enabled_ns / (double)window->running_ns - 1);
	uint64_t down = round_count(Z_95 * sqrt(variance));
	uint64_t up = round_count(Z_95 * sqrt(variance + missed * missed));
	/* A value passes 2^64, and starts again, before its raw count does. */
	uint64_t least = window->raw <= window->value ? window->raw : 0;
	uint64_t filled = window->value - least,
		 room = UINT64_MAX - window->value;

	result->state = COUNT_ESTIMATED;
	result->value = window->value;
	result->low = window->value - (down < filled ? down : filled);
	result->high = window->value + (up < room ? up : room);
	assert(least <= result->low && result->low <= result->value &&
	    result->value <= result->high);
}

struct count_result
count_classify(const struct count *window)
{
	struct count_result result = { COUNT_EXACT, window->raw, window->raw,
		window->raw, NULL };

	if (window->running_ns == 0 && window->enabled_ns > 0) {
		result.state = COUNT_UNCOUNTED;
		result.reason = window->gaps > 0 ?
		    window->gap :
		    "it has not had a turn on a counter; measure for longer, "
		    "or fewer events";
		return (result);
	}
	if (window->running_ns < window->enabled_ns)
		bound(window, &result);
	if (window->lag > 0) {
		if (result.state == COUNT_EXACT)
			result.value = result.high = window->value;
		result.state = COUNT_ESTIMATED;
		result.high += window->lag;
	}
	if (window->gaps > 0) {
		result.state = COUNT_PARTIAL;
		result.reason = window->gap;
	} else if (window->blind && result.state == COUNT_ESTIMATED) {
		result.state = COUNT_PARTIAL;
		result.reason =
		    "on some CPUs it has not had a turn on a counter";
	}
	return (result);
}
