/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* The progress towards a sample, and the length of a timed period. */

#include "bank.h"

/*
 * A timed period starts short, as a rare event would never correct a long one.
 * It leaps while it is far out, and otherwise moves a quarter of the way.
 */
#define FIRST_PERIOD 1024
#define LEAP 16
#define TIMED_PERIOD_MAX PMK_BIT(33) /* so that products fit 64 bits */

static struct pmk_phases *
phases_for(struct pmk_bank *bank, const struct pmk_setting *setting,
    struct pmk_phases *thread)
{
	if (setting->period == 0)
		return (NULL);
	if ((setting->flags & PMK_PER_THREAD) != 0 && thread != NULL)
		return (thread);
	return (&bank->phases);
}

static bool
is_timed(const struct pmk_counter *counter)
{
	return ((counter->setting.flags & PMK_TIMED) != 0);
}

/* Where a counter's progress is kept, displacing another's if new. */
static struct pmk_phase *
phase_of(const struct pmk_counter *counter)
{
	const struct pmk_setting *setting = &counter->setting;
	struct pmk_phase *list = counter->phases->list;
	uint64_t key =
	    (setting->period * 2 + is_timed(counter)) * PMK_SLOTS_MAX +
	    setting->slot;
	unsigned i = 0;

	while (i < PMK_SAMPLED_MAX &&
	    (list[i].key == 0 || list[i].key % PMK_SLOTS_MAX != setting->slot))
		i++;
	if (i == PMK_SAMPLED_MAX)
		i = counter->phases->victim++ % PMK_SAMPLED_MAX;
	if (list[i].key != key || list[i].tag != setting->tag)
		list[i] = (struct pmk_phase){ .key = key,
			.tag = setting->tag,
			.period = is_timed(counter) ? FIRST_PERIOD :
						      setting->period };
	return (&list[i]);
}

void
pmk_phase_resume(struct pmk_bank *bank, struct pmk_counter *counter,
    const struct pmk_setting *setting, struct pmk_phases *thread)
{
	const struct pmk_phase *phase;

	counter->setting = *setting;
	counter->due = false;
	counter->period = counter->ended = 0;
	if ((counter->phases = phases_for(bank, setting, thread)) == NULL)
		return;
	phase = phase_of(counter);
	counter->period = phase->period;
	counter->elapsed = phase->elapsed;
	if (is_timed(counter))
		counter->began_ns = pmk_os_now() - phase->ran_ns;
}

void
pmk_phase_suspend(struct pmk_counter *counter)
{
	struct pmk_phase *phase;

	if (counter->phases == NULL)
		return;
	counter->lost += counter->due;
	phase = phase_of(counter);
	phase->period = counter->period;
	phase->elapsed = counter->elapsed;
	if (is_timed(counter))
		phase->ran_ns = pmk_os_now() - counter->began_ns;
}

void
pmk_phase_advance(struct pmk_counter *counter, uint64_t events)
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
pmk_phase_stays(struct pmk_bank *bank, const struct pmk_counter *counter,
    const struct pmk_setting *new, struct pmk_phases *thread)
{
	const struct pmk_setting *old = &counter->setting;

	return (old->select == new->select && old->slot == new->slot &&
	    old->period == new->period && old->flags == new->flags &&
	    old->tag == new->tag &&
	    counter->phases == phases_for(bank, new, thread));
}

static uint64_t
least(uint64_t a, uint64_t b)
{
	return (a < b ? a : b);
}

void
pmk_phase_adapt(struct pmk_counter *counter, uint64_t now, uint64_t most)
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
	/* IBS wants a multiple of 16, and nothing else minds. */
	wanted = least(wanted, least(most, TIMED_PERIOD_MAX)) & ~15ULL;
	if (wanted >= FIRST_PERIOD && wanted > counter->elapsed)
		counter->period = wanted;
	counter->began_ns = now;
	counter->ended = 0;
}
