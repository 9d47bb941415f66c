/* SPDX-License-Identifier: BSD-2-Clause */

/* Compares the time that packs have spent on the counters with their due. */

#include <sys/param.h>

#include "os/machine.h"
#include "source/perf/pack.h"
#include "source/perf/starvation.h"

#define WINDOW_NS NS_PER_S

/* A pack that has waited this much longer than a rotation is not in it. */
#define PATIENCE_TICKS 4

/* The kernel's own work at each tick may go uncounted. */
#define SWITCHING_SHARE 0.02

static double
enabled_since(const struct perf_instance *pi, struct raw_count mark)
{
	return ((double)(pi->members[0].count.enabled_ns - mark.enabled_ns));
}

static double
running_since(const struct perf_instance *pi, struct raw_count mark)
{
	return ((double)(pi->members[0].count.running_ns - mark.running_ns));
}

static struct raw_count
mark_of(const struct perf_instance *pi)
{
	const struct count *count = &pi->members[0].count;

	return ((struct raw_count){
	    count->raw, count->enabled_ns, count->running_ns });
}

/*
 * The wait must be long by the clock and also in the target's own time, which
 * runs faster for many threads and stops while they sleep.
 */
static bool
never_runs(struct perf_instance *pi, const struct read_round *round, bool anew)
{
	uint64_t limit =
	    (round->rotation.groups + PATIENCE_TICKS) * round->rotation.tick_ns;

	if (anew || running_since(pi, pi->last_turn) > 0) {
		pi->last_turn_at = round->ended;
		pi->last_turn = mark_of(pi);
	}
	return (round->ended - pi->last_turn_at > limit &&
	    enabled_since(pi, pi->last_turn) > (double)limit);
}

/* Counts a kernel group's time once, however many instances it holds. */
static double
share_of_group(const struct perf_instance *pi)
{
	if (pi->pack != NULL)
		return (1.0 / pi->pack->instances);
	return (pi->leader == NULL ? 1 : 0);
}

/*
 * Returns the time that the set has certainly lost in this window.  Of packs
 * that take turns, one or the spare should be running at any time.  Packs that
 * all fit should each be running all the time.
 */
static double
lost_time(const struct instance_list *set, bool rotates)
{
	double enabled = -1, running = 0, waited = 0;
	const struct perf_instance *pi;

	TAILQ_FOREACH(pi, set, set_link) {
		double own = enabled_since(pi, pi->window_start);

		if (!pi->running)
			continue;
		if (rotates && pi->steady)
			return (0);
		enabled = enabled < 0 ? own : MIN(enabled, own);
		running +=
		    share_of_group(pi) * running_since(pi, pi->window_start);
		if (pi->spare != NULL)
			running +=
			    running_since(pi->spare, pi->spare->window_start);
		if (perf_instance_is_packed(pi))
			waited = MAX(
			    waited, own - running_since(pi, pi->window_start));
	}
	return (rotates ? enabled * (1 - SWITCHING_SHARE) - running : waited);
}

/* The instances are not read at one instant, and many threads may be running.
 */
static double
allowance(const struct loss_window *window, const struct perf_instance *first,
    const struct read_round *round)
{
	double cpus =
	    first->instance->group->tasks != NULL ? machine_cpu_limit() : 1;

	return ((double)round->rotation.tick_ns +
	    cpus * (double)(window->skew_ns + round->length_ns));
}

bool
starvation_check(struct loss_window *window, const struct instance_list *set,
    bool rotates, const struct read_round *round)
{
	bool first = window->began == 0, packed = false, starved = false;
	struct perf_instance *pi;

	TAILQ_FOREACH(pi, set, set_link) {
		if (!pi->running || !perf_instance_is_packed(pi))
			continue;
		packed = true;
		starved |= !pi->steady && never_runs(pi, round, first);
	}
	if (starved ||
	    (packed && !first &&
		lost_time(set, rotates) >
		    allowance(window, TAILQ_FIRST(set), round)))
		return (true);
	if (!first && round->ended - window->began < WINDOW_NS)
		return (false);
	*window = (struct loss_window){ round->ended, round->length_ns };
	TAILQ_FOREACH(pi, set, set_link) {
		pi->window_start = mark_of(pi);
		if (pi->spare != NULL)
			pi->spare->window_start = mark_of(pi->spare);
	}
	return (false);
}
