/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Tracks progress towards the next sample, and adapts PMK_TIMED periods. */

#include "counters.h"

/*
 * A timed period starts short, as a rare event would never correct a long one.
 * It changes in large steps while it is far from the target, and otherwise
 * moves a quarter of the way.
 */
#define FIRST_PERIOD 1024
#define LEAP 16
#define TIMED_PERIOD_MAX PMK_BIT(33) /* so that products fit 64 bits */

static struct pmk_periods *
periods_for(struct pmk_counters *hw, const struct pmk_setting *setting,
    struct pmk_periods *thread)
{
	if (setting->period == 0)
		return (NULL);
	if ((setting->flags & PMK_PER_THREAD) != 0 && thread != NULL)
		return (thread);
	return (&hw->periods);
}

static bool
is_timed(const struct pmk_counter *counter)
{
	return ((counter->setting.flags & PMK_TIMED) != 0);
}

/* Finds where a counter's progress is saved; a new slot displaces another. */
static struct pmk_saved_period *
find_saved(const struct pmk_counter *counter)
{
	const struct pmk_setting *setting = &counter->setting;
	struct pmk_saved_period *list = counter->periods->list;
	uint64_t key =
	    (setting->period * 2 + is_timed(counter)) * PMK_SLOTS_MAX +
	    setting->slot;
	unsigned i = 0;

	while (i < PMK_SAMPLED_MAX &&
	    (list[i].key == 0 || list[i].key % PMK_SLOTS_MAX != setting->slot))
		i++;
	if (i == PMK_SAMPLED_MAX)
		i = counter->periods->victim++ % PMK_SAMPLED_MAX;
	if (list[i].key != key || list[i].tag != setting->tag)
		list[i] = (struct pmk_saved_period){ .key = key,
			.tag = setting->tag,
			.period = is_timed(counter) ? FIRST_PERIOD :
						      setting->period };
	return (&list[i]);
}

void
pmk_period_resume(struct pmk_counters *hw, struct pmk_counter *counter,
    const struct pmk_setting *setting, struct pmk_periods *thread)
{
	const struct pmk_saved_period *saved;

	counter->setting = *setting;
	counter->due = false;
	counter->period = counter->ended = 0;
	if ((counter->periods = periods_for(hw, setting, thread)) == NULL)
		return;
	saved = find_saved(counter);
	counter->period = saved->period;
	counter->elapsed = saved->elapsed;
	if (is_timed(counter))
		counter->began_ns = pmk_os_now() - saved->ran_ns;
}

void
pmk_period_suspend(struct pmk_counter *counter)
{
	struct pmk_saved_period *saved;

	if (counter->periods == NULL)
		return;
	counter->lost += counter->due;
	saved = find_saved(counter);
	saved->period = counter->period;
	saved->elapsed = counter->elapsed;
	if (is_timed(counter))
		saved->ran_ns = pmk_os_now() - counter->began_ns;
}

void
pmk_period_advance(struct pmk_counter *counter, uint64_t events)
{
	uint64_t ended;

	if ((counter->elapsed += events) < counter->period)
		return;
	ended = counter->elapsed / counter->period;
	counter->elapsed %= counter->period;
	counter->overflows += ended;
	counter->ended += ended;
	counter->lost += ended - 1 + counter->due;
	counter->due = true;
}

bool
pmk_period_stays(struct pmk_counters *hw, const struct pmk_counter *counter,
    const struct pmk_setting *new, struct pmk_periods *thread)
{
	const struct pmk_setting *old = &counter->setting;

	return (old->select == new->select && old->slot == new->slot &&
	    old->period == new->period && old->flags == new->flags &&
	    old->stack_bytes == new->stack_bytes && old->tag == new->tag &&
	    counter->periods == periods_for(hw, new, thread));
}

static uint64_t
least(uint64_t a, uint64_t b)
{
	return (a < b ? a : b);
}

void
pmk_period_adapt(struct pmk_counter *counter, uint64_t now, uint64_t most)
{
	uint64_t period = counter->period, took_ns, wanted;

	if (!is_timed(counter) || counter->ended == 0)
		return;
	took_ns = (now - counter->began_ns) / counter->ended;
	wanted = period * counter->setting.period / (took_ns > 0 ? took_ns : 1);
	if (wanted > period * 2)
		wanted = least(wanted, period * LEAP);
	else if (wanted < period / LEAP)
		wanted = period / 2;
	else
		wanted = (3 * period + wanted) / 4;
	/* IBS needs a multiple of 16, which also suits any counter. */
	wanted = least(wanted, least(most, TIMED_PERIOD_MAX)) & ~15ULL;
	if (wanted >= FIRST_PERIOD && wanted > counter->elapsed)
		counter->period = wanted;
	counter->began_ns = now;
	counter->ended = 0;
}
