/* SPDX-License-Identifier: BSD-2-Clause */

#include <math.h>
#include <stddef.h>

#include "core/count.h"

#define Z_95 1.96

/* What a slice may hold of an event that was never seen to vary. */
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
count_round(double count)
{
	if (count >= 0x1p63)
		return (UINT64_C(1) << 63);
	return (count > 0 ? (uint64_t)(count + 0.5) : 0);
}

void
count_advance(struct count *tally, struct raw_count now, double missed)
{
	uint64_t filled = tally->value - tally->raw;
	uint64_t guess = count_round(missed);

	/* Second thoughts wait while the event is on: that time is exact. */
	if (guess > filled &&
	    (now.enabled_ns - now.running_ns >
		    tally->enabled_ns - tally->running_ns ||
		tally->blind))
		filled = guess;
	tally->value = now.raw + filled;
	tally->raw = now.raw;
	tally->enabled_ns = now.enabled_ns;
	tally->running_ns = now.running_ns;
	tally->blind = now.running_ns == 0 && now.enabled_ns > 0;
}

static void
keep_later_gap(struct count *tally, const struct count *other)
{
	if (other->gap != NULL &&
	    (tally->gap == NULL || other->gap_order > tally->gap_order)) {
		tally->gap = other->gap;
		tally->gap_order = other->gap_order;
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
	sum->parts++;
	if (part->peers > sum->peers)
		sum->peers = part->peers;
	if (part->burst > sum->burst)
		sum->burst = part->burst;
	keep_later_gap(sum, part);
}

void
count_since(struct count *mark, const struct count *now)
{
	struct count window = *now;

	window.value -= mark->value;
	window.raw -= mark->raw;
	window.enabled_ns -= mark->enabled_ns;
	window.running_ns -= mark->running_ns;
	window.variance -= mark->variance;
	window.gaps -= mark->gaps;
	keep_later_gap(&window, mark);
	*mark = window;
}

void
count_gap(struct count *tally, const char *cause)
{
	static uint32_t order;

	tally->gaps++;
	tally->gap_order = ++order;
	tally->gap = cause;
}

/*
 * A window has an edge at each end.  CPUs that take turns together can err
 * together, if their work is in step, and then their errors do not cancel.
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
bound(const struct count *window, struct count_result *verdict)
{
	double variance = variance_of(window);
	double burst = window->burst * BURST_PART *
	    sqrt(fmin(1, (double)window->enabled_ns * 1e-9));
	double missed = fmax(burst, BURST_MIN) *
	    ((double)window->enabled_ns / (double)window->running_ns - 1);
	uint64_t down = count_round(Z_95 * sqrt(variance));
	uint64_t filled = window->value - window->raw;

	verdict->state = COUNT_ESTIMATED;
	verdict->value = window->value;
	verdict->low = window->value - (down < filled ? down : filled);
	verdict->high = window->value +
	    count_round(Z_95 * sqrt(variance + missed * missed));
}

struct count_result
count_classify(const struct count *window)
{
	struct count_result verdict = { COUNT_EXACT, window->raw, window->raw,
		window->raw, NULL };

	if (window->running_ns == 0 && window->enabled_ns > 0) {
		verdict.state = COUNT_UNCOUNTED;
		verdict.reason = window->gaps > 0 ?
		    window->gap :
		    "it has not had a turn on a counter; measure for longer, "
		    "or fewer events";
		return (verdict);
	}
	if (window->running_ns < window->enabled_ns)
		bound(window, &verdict);
	if (window->gaps > 0) {
		verdict.state = COUNT_PARTIAL;
		verdict.reason = window->gap;
	} else if (window->blind && verdict.state == COUNT_ESTIMATED) {
		verdict.state = COUNT_PARTIAL;
		verdict.reason =
		    "on some CPUs it has not had a turn on a counter";
	}
	return (verdict);
}
