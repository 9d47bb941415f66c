/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * Tracks who owns each counter of a CPU: takes the idle ones, notices when
 * another agent reprograms one, and gives them back.
 */

#include "counters.h"

/* KVM silently drops AMD's guest and host bits, so they are not compared. */
#define SELECT_COMPARED PMK_ONES(36)
#define TEST_VALUE                                                 \
	0x12345 /* a small count, and a select that is not enabled \
		 */

static uint64_t
nibble_of(uint64_t fixed_control, unsigned i)
{
	return (fixed_control >> (i - PMK_FIXED) * 4 & 0xf);
}

bool
pmk_counters_find_held(struct pmk_counters *hw)
{
	struct pmk_pmu *pmu = &hw->pmu;
	uint32_t fixed = pmu->desc.counters & ~PMK_GENERAL;
	uint64_t select;

	pmu->desc.held = pmu->desc.stolen = 0;
	PMK_FOREACH(i, pmu->desc.counters & PMK_GENERAL) {
		if (!pmk_os_try_rdmsr(
			pmk_pmu_select_msr(&pmu->msrs, i), &select))
			return (false);
		if ((select & PMK_SEL_ENABLE) != 0)
			pmu->desc.held |= PMK_BIT(i);
	}
	if ((pmu->has & PMK_HAS_ONE_ENABLE) != 0 && pmu->desc.held != 0)
		pmu->desc.held = pmu->desc.counters;
	if (fixed != 0 &&
	    !pmk_os_try_rdmsr(PMK_MSR_FIXED_CONTROL, &hw->fixed_control))
		return (false);
	PMK_FOREACH(i, fixed)
		if ((nibble_of(hw->fixed_control, i) & 0x3) != 0)
			pmu->desc.held |= PMK_BIT(i);
	return (true);
}

static bool
test_msr(uint32_t msr)
{
	bool kept = pmk_pmu_keeps(msr, TEST_VALUE);

	return (pmk_os_try_wrmsr(msr, 0) && kept);
}

static bool
enable(struct pmk_counters *hw, uint32_t counters)
{
	uint32_t control = hw->pmu.msrs.control;
	uint64_t before;

	hw->enabled = 0;
	if (control == 0)
		return (true);
	if (!pmk_os_try_rdmsr(control, &before) ||
	    !pmk_pmu_keeps(control, before | pmk_counters_to_global(counters)))
		return (false);
	hw->enabled = counters & ~pmk_counters_from_global(before);
	return (true);
}

/* Makes every usable counter idle, zero and unflagged. */
static void
reset_all(struct pmk_counters *hw)
{
	pmk_counters_idle(hw, hw->usable);
	PMK_FOREACH(i, hw->usable)
		pmk_os_wrmsr(pmk_pmu_counter_msr(&hw->pmu.msrs, i), 0);
	pmk_counters_acknowledge(hw, pmk_counters_flagged(hw));
}

void
pmk_counters_clear_extras(struct pmk_counters *hw)
{
	PMK_FOREACH(i, hw->dirty_extras)
		pmk_os_wrmsr(pmk_extra_msrs[i], 0);
	hw->dirty_extras = 0;
}

int
pmk_counters_take(struct pmk_counters *hw)
{
	const struct pmk_pmu *pmu = &hw->pmu;
	uint32_t free;

	if (!pmk_counters_find_held(hw))
		return (EIO);
	free = pmu->desc.counters & ~pmu->desc.held;
	PMK_FOREACH(i, free) {
		if (i < PMK_FIXED &&
		    !test_msr(pmk_pmu_select_msr(&pmu->msrs, i)))
			return (EIO);
		if (!test_msr(pmk_pmu_counter_msr(&pmu->msrs, i)))
			return (EIO);
		hw->counters[i].mask = PMK_ONES(
		    i < PMK_FIXED ? pmu->desc.width : pmu->desc.fixed_width);
	}
	if (!enable(hw, free))
		return (EIO);
	hw->usable = free;
	reset_all(hw);
	pmk_os_unmask();
	if (pmu->desc.ibs != 0)
		pmk_os_unmask_ibs(pmu->ibs_slot);
	return (0);
}

/* Clears P6's idle selects, which unlike all others are not 0. */
static void
unpark(struct pmk_counters *hw, uint32_t counters)
{
	if ((hw->pmu.has & PMK_HAS_ONE_ENABLE) != 0)
		PMK_FOREACH(i, counters)
			pmk_os_wrmsr(pmk_pmu_select_msr(&hw->pmu.msrs, i), 0);
}

void
pmk_counters_give(struct pmk_counters *hw)
{
	uint32_t control = hw->pmu.msrs.control;
	uint64_t enabled = pmk_counters_to_global(hw->enabled & hw->usable);

	PMK_WARN_ONCE(hw->running != 0 || hw->ibs_running != 0);
	reset_all(hw);
	unpark(hw, hw->usable);
	if (enabled != 0)
		pmk_os_wrmsr(control, pmk_os_rdmsr(control) & ~enabled);
	hw->usable = 0;
}

static uint32_t
overwritten(struct pmk_counters *hw, uint32_t counters)
{
	uint32_t found = 0;

	if ((counters & ~PMK_GENERAL) != 0)
		hw->fixed_control = pmk_os_rdmsr(PMK_MSR_FIXED_CONTROL);
	PMK_FOREACH(i, counters) {
		uint64_t select = i >= PMK_FIXED ?
		    nibble_of(hw->fixed_control, i) :
		    pmk_os_rdmsr(pmk_pmu_select_msr(&hw->pmu.msrs, i));

		if (((select ^ hw->counters[i].select) & SELECT_COMPARED) != 0)
			found |= PMK_BIT(i);
	}
	return (found);
}

/* Adds the counters that these cannot run without. */
static uint32_t
with_partners(const struct pmk_counters *hw, uint32_t counters)
{
	if ((hw->pmu.has & PMK_HAS_ONE_ENABLE) != 0 && counters != 0)
		return (hw->usable);
	if ((hw->pmu.has & PMK_HAS_PAIRS) != 0)
		PMK_FOREACH(i, hw->running)
			if ((hw->counters[i].setting.flags & PMK_PAIR) != 0 &&
			    (counters >> i & 0x3) != 0)
				counters |= 0x3U << i;
	return (counters);
}

bool
pmk_counters_verify(struct pmk_counters *hw, uint32_t counters, bool global)
{
	uint32_t theirs, lost;

	counters = with_partners(hw, counters & hw->usable);
	if (counters == 0)
		return (true);
	lost = theirs = overwritten(hw, counters);
	if (global && hw->pmu.msrs.control != 0)
		lost |= counters &
		    ~pmk_counters_from_global(
			pmk_os_rdmsr(hw->pmu.msrs.control));
	if (lost == 0)
		return (true);

	/* A lost counter's select is cleared if it is still the module's. */
	lost = with_partners(hw, lost);
	pmk_counters_expect(hw);
	pmk_counters_idle(hw, lost & ~theirs);
	unpark(hw, lost & ~theirs);
	PMK_FOREACH(i, lost)
		pmk_counter_clear(&hw->counters[i]);
	hw->running &= ~lost;
	hw->usable &= ~lost;
	hw->pmu.desc.stolen |= lost;
	PMK_WARN_ONCE((hw->running & ~hw->usable) != 0);
	return (false);
}
