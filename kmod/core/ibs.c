/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * Drives AMD's instruction-based sampling.  A unit counts up to its period,
 * tags a fetch or an op, and stops until it is loaded again.  In a unit's
 * struct pmk_counter, mask is the span that it was loaded with, and last is its
 * count when read.
 */

#include "counters.h"

#define MSR_FETCH_CONTROL 0xc0011030
#define MSR_OP_CONTROL 0xc0011033

#define STEP 16 /* of a period */
#define SHORT_PERIOD_MAX 0xffff0
#define LONG_PERIOD_MAX 0x7fffff0
#define OP_PERIOD_HIGH 0x7f00000ULL

#define FETCH_RANDOMIZE PMK_BIT(57)
#define FETCH_L3_MISSES PMK_BIT(59)
#define OP_L3_MISSES PMK_BIT(16)
#define OP_COUNT_OPS PMK_BIT(19)
#define OP_LATENCY (PMK_ONES(5) << 59)
#define OP_NO_ADDRESS PMK_BIT(38) /* in its first data word */

/* Words of an op's sample. */
#define OP_DATA 2
#define OP_PHYSICAL 6
#define OP_TARGET 7
#define MSR_OP_TARGET 0xc001103b

static const struct unit {
	uint32_t control;
	uint64_t enable, valid, period;
	unsigned words; /* that follow on from the control */
} units[] = {
	{ MSR_FETCH_CONTROL, PMK_BIT(48), PMK_BIT(49), 0xffff, 2 },
	{ MSR_OP_CONTROL, PMK_BIT(17), PMK_BIT(18), 0xffff | OP_PERIOD_HIGH,
	    OP_PHYSICAL },
};

#define UNIT(i) (&units[(i)-PMK_IBS_FETCH])

static uint64_t
if_able(const struct pmk_pmu *pmu, uint32_t ability, uint64_t bits)
{
	return ((pmu->ibs & ability) != 0 ? bits : 0);
}

uint64_t
pmk_ibs_period_max(const struct pmk_pmu *pmu, unsigned i)
{
	bool longer = i == PMK_IBS_OP && (pmu->ibs & PMK_IBS_LONG_PERIOD) != 0;

	return (longer ? LONG_PERIOD_MAX : SHORT_PERIOD_MAX);
}

bool
pmk_ibs_allows(const struct pmk_pmu *pmu, unsigned i, uint64_t select_bits,
    uint64_t longest)
{
	uint64_t options = i == PMK_IBS_FETCH ?
	    FETCH_RANDOMIZE | if_able(pmu, PMK_IBS_L3_MISSES, FETCH_L3_MISSES) :
	    if_able(pmu, PMK_IBS_COUNTS_OPS, OP_COUNT_OPS) |
		if_able(pmu, PMK_IBS_L3_MISSES, OP_L3_MISSES) |
		if_able(pmu, PMK_IBS_LATENCY, OP_LATENCY);

	return ((pmu->desc.ibs >> (i - PMK_IBS_FETCH) & 1) != 0 &&
	    (select_bits & ~options) == 0 &&
	    longest <= pmk_ibs_period_max(pmu, i));
}

/* An early op unit does not show its count, and so always starts from 0. */
static uint64_t
count_in(const struct pmk_pmu *pmu, unsigned i, uint64_t control)
{
	if (i == PMK_IBS_FETCH)
		return ((control >> 16 & 0xffff) * STEP);
	return (
	    if_able(pmu, PMK_IBS_SHOWS_COUNT, control >> 32 & PMK_ONES(27)));
}

void
pmk_ibs_load(struct pmk_counters *hw, unsigned i, unsigned skip)
{
	struct pmk_counter *counter = &hw->counters[i];
	uint64_t fit = pmk_ibs_period_max(&hw->pmu, i) / counter->period;
	uint64_t span = counter->period * (skip < fit ? skip + 1 : fit);
	uint64_t count = i == PMK_IBS_FETCH ?
	    counter->elapsed / STEP << 16 :
	    if_able(&hw->pmu, PMK_IBS_SHOWS_COUNT, counter->elapsed << 32);

	counter->mask = span;
	counter->last = counter->elapsed;
	counter->select = counter->setting.select | (span / STEP & 0xffff) |
	    (span & OP_PERIOD_HIGH);
	/* Families 16h to 18h load a fetch count only on being enabled. */
	if (i == PMK_IBS_FETCH)
		pmk_os_wrmsr(MSR_FETCH_CONTROL, counter->select | count);
	pmk_os_wrmsr(
	    UNIT(i)->control, counter->select | count | UNIT(i)->enable);
}

/* Returns false, and gives the unit up, if another agent reprogrammed it. */
static bool
catch_up(struct pmk_counters *hw, unsigned i, uint64_t control)
{
	struct pmk_counter *counter = &hw->counters[i];
	uint64_t count = count_in(&hw->pmu, i, control);

	if (((control ^ counter->select) & UNIT(i)->period) != 0) {
		hw->ibs_running &= ~PMK_BIT(i);
		return (false);
	}
	/* It reaches its span a while before the tagged op is done. */
	if ((control & UNIT(i)->valid) != 0)
		count = counter->mask;
	else if (count >= counter->mask)
		count = counter->mask - STEP;
	if (count > counter->last) {
		counter->count += count - counter->last;
		pmk_period_advance(counter, count - counter->last);
		counter->last = count;
	}
	return (true);
}

bool
pmk_ibs_read(struct pmk_counters *hw, unsigned i, uint64_t words[PMK_IBS_WORDS])
{
	for (unsigned n = 0; n < PMK_IBS_WORDS; n++)
		words[n] =
		    n < UNIT(i)->words ? pmk_os_rdmsr(UNIT(i)->control + n) : 0;
	if (i == PMK_IBS_OP && (hw->pmu.ibs & PMK_IBS_TARGET) != 0)
		words[OP_TARGET] = pmk_os_rdmsr(MSR_OP_TARGET);
	return (catch_up(hw, i, words[0]));
}

/* Erratum 1197: a fetch can be tagged with address 0, and is then no sample. */
uint64_t
pmk_ibs_address(const struct pmk_pmu *pmu, unsigned i, const uint64_t *words,
    uint64_t fallback)
{
	if (i == PMK_IBS_OP &&
	    if_able(pmu, PMK_IBS_CHECKS_ADDRESS,
		words[OP_DATA] & OP_NO_ADDRESS) != 0)
		return (fallback);
	return (words[1]);
}

uint32_t
pmk_ibs_fired(const struct pmk_counters *hw)
{
	uint32_t fired = 0;

	PMK_FOREACH(i, hw->ibs_running)
		if ((pmk_os_rdmsr(UNIT(i)->control) & UNIT(i)->valid) != 0)
			fired |= PMK_BIT(i);
	return (fired);
}

/*
 * Erratum 420 has the period cleared before the enable bit.  An op that was
 * tagged already may still raise its interrupt.
 */
static void
disable_unit(struct pmk_counters *hw, unsigned i)
{
	pmk_counters_expect(hw);
	if ((hw->pmu.has & PMK_HAS_ERRATUM_420) != 0)
		pmk_os_wrmsr(UNIT(i)->control, UNIT(i)->enable);
	pmk_os_wrmsr(UNIT(i)->control, 0);
	hw->ibs_running &= ~PMK_BIT(i);
}

void
pmk_ibs_disable(struct pmk_counters *hw)
{
	PMK_FOREACH(i, hw->ibs_running)
		disable_unit(hw, i);
}

void
pmk_ibs_stop(struct pmk_counters *hw, const struct pmk_slice *slice,
    struct pmk_periods *thread)
{
	PMK_FOREACH(i, hw->ibs_running) {
		struct pmk_counter *counter = &hw->counters[i];

		if (!catch_up(hw, i, pmk_os_rdmsr(UNIT(i)->control)) ||
		    ((slice->counters & PMK_BIT(i)) != 0 &&
			pmk_period_stays(
			    hw, counter, &slice->settings[i], thread)))
			continue;
		disable_unit(hw, i);
		pmk_period_suspend(counter);
	}
}

void
pmk_ibs_start(struct pmk_counters *hw, const struct pmk_slice *slice,
    struct pmk_periods *thread)
{
	PMK_FOREACH(i, slice->counters & PMK_IBS_UNITS & ~hw->ibs_running) {
		struct pmk_counter *counter = &hw->counters[i];
		uint64_t longest = pmk_ibs_period_max(&hw->pmu, i);

		if ((pmk_os_rdmsr(UNIT(i)->control) & UNIT(i)->enable) != 0)
			continue;
		pmk_period_resume(hw, counter, &slice->settings[i], thread);
		/* A timed period may have grown while on a wider counter. */
		if (counter->period > longest) {
			counter->period = longest;
			counter->elapsed = 0;
		}
		hw->ibs_running |= PMK_BIT(i);
		pmk_ibs_load(hw, i, 0);
	}
}
