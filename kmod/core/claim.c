/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Whose counters they are: taking, checking and giving back. */

#include "bank.h"

/* KVM drops AMD's guest and host bits without a word. */
#define SELECT_COMPARED PMK_ONES(36)
#define TRIAL 0x12345 /* a small count, and a select that is not enabled */

static uint64_t
nibble_of(uint64_t fixed_control, unsigned i)
{
	return (fixed_control >> (i - PMK_FIXED) * 4 & 0xf);
}

static bool
find_held(struct pmk_bank *bank)
{
	struct pmk_pmu *pmu = &bank->pmu;
	uint32_t fixed = pmu->is.counters & ~PMK_GENERAL;
	uint64_t select;

	pmu->is.held = pmu->is.stolen = 0;
	PMK_FOREACH(i, pmu->is.counters & PMK_GENERAL) {
		if (!pmk_os_try_rdmsr(pmk_pmu_select_msr(&pmu->at, i), &select))
			return (false);
		if ((select & PMK_SEL_ENABLE) != 0)
			pmu->is.held |= PMK_BIT(i);
	}
	if ((pmu->has & PMK_HAS_ONE_ENABLE) != 0 && pmu->is.held != 0)
		pmu->is.held = pmu->is.counters;
	if (fixed != 0 &&
	    !pmk_os_try_rdmsr(PMK_MSR_FIXED_CONTROL, &bank->fixed_control))
		return (false);
	PMK_FOREACH(i, fixed)
		if ((nibble_of(bank->fixed_control, i) & 0x3) != 0)
			pmu->is.held |= PMK_BIT(i);
	return (true);
}

static bool
works(uint32_t msr)
{
	bool kept = pmk_pmu_keeps(msr, TRIAL);

	return (pmk_os_try_wrmsr(msr, 0) && kept);
}

static bool
enable(struct pmk_bank *bank, uint32_t counters)
{
	uint32_t control = bank->pmu.at.control;
	uint64_t before;

	bank->enabled = 0;
	if (control == 0)
		return (true);
	if (!pmk_os_try_rdmsr(control, &before) ||
	    !pmk_pmu_keeps(control, before | pmk_bank_global(counters)))
		return (false);
	bank->enabled = counters & ~pmk_bank_counters(before);
	return (true);
}

/* Makes every usable counter idle, zero and unflagged. */
static void
reset_all(struct pmk_bank *bank)
{
	pmk_bank_idle(bank, bank->usable);
	PMK_FOREACH(i, bank->usable)
		pmk_os_wrmsr(pmk_pmu_counter_msr(&bank->pmu.at, i), 0);
	pmk_bank_acknowledge(bank, pmk_bank_flagged(bank));
}

void
pmk_bank_clear_extras(struct pmk_bank *bank)
{
	PMK_FOREACH(i, bank->dirty_extras)
		pmk_os_wrmsr(pmk_extra_msrs[i], 0);
	bank->dirty_extras = 0;
}

int
pmk_bank_take(struct pmk_bank *bank)
{
	const struct pmk_pmu *pmu = &bank->pmu;
	uint32_t free;

	if (!find_held(bank))
		return (EIO);
	free = pmu->is.counters & ~pmu->is.held;
	PMK_FOREACH(i, free) {
		if (i < PMK_FIXED && !works(pmk_pmu_select_msr(&pmu->at, i)))
			return (EIO);
		if (!works(pmk_pmu_counter_msr(&pmu->at, i)))
			return (EIO);
		bank->counters[i].mask = PMK_ONES(
		    i < PMK_FIXED ? pmu->is.width : pmu->is.fixed_width);
	}
	if (!enable(bank, free))
		return (EIO);
	bank->usable = free;
	reset_all(bank);
	pmk_os_unmask();
	if (pmu->is.ibs != 0)
		pmk_os_unmask_ibs(pmu->ibs_slot);
	return (0);
}

/* Only P6's selects are not 0 when they are idle. */
static void
unpark(struct pmk_bank *bank, uint32_t counters)
{
	if ((bank->pmu.has & PMK_HAS_ONE_ENABLE) != 0)
		PMK_FOREACH(i, counters)
			pmk_os_wrmsr(pmk_pmu_select_msr(&bank->pmu.at, i), 0);
}

void
pmk_bank_give(struct pmk_bank *bank)
{
	uint32_t control = bank->pmu.at.control;
	uint64_t enabled = pmk_bank_global(bank->enabled & bank->usable);

	reset_all(bank);
	unpark(bank, bank->usable);
	if (enabled != 0)
		pmk_os_wrmsr(control, pmk_os_rdmsr(control) & ~enabled);
	bank->usable = 0;
}

static uint32_t
overwritten(struct pmk_bank *bank, uint32_t counters)
{
	uint32_t found = 0;

	if ((counters & ~PMK_GENERAL) != 0)
		bank->fixed_control = pmk_os_rdmsr(PMK_MSR_FIXED_CONTROL);
	PMK_FOREACH(i, counters) {
		uint64_t select = i >= PMK_FIXED ?
		    nibble_of(bank->fixed_control, i) :
		    pmk_os_rdmsr(pmk_pmu_select_msr(&bank->pmu.at, i));

		if (((select ^ bank->counters[i].select) & SELECT_COMPARED) !=
		    0)
			found |= PMK_BIT(i);
	}
	return (found);
}

/* The counters with those that they cannot run without. */
static uint32_t
with_partners(const struct pmk_bank *bank, uint32_t counters)
{
	if ((bank->pmu.has & PMK_HAS_ONE_ENABLE) != 0 && counters != 0)
		return (bank->usable);
	if ((bank->pmu.has & PMK_HAS_PAIRS) != 0)
		PMK_FOREACH(i, bank->running)
			if ((bank->counters[i].setting.flags & PMK_PAIR) != 0 &&
			    (counters >> i & 0x3) != 0)
				counters |= 0x3U << i;
	return (counters);
}

bool
pmk_bank_verify(struct pmk_bank *bank, uint32_t counters, bool global)
{
	uint32_t theirs, lost;

	counters = with_partners(bank, counters & bank->usable);
	if (counters == 0)
		return (true);
	lost = theirs = overwritten(bank, counters);
	if (global && bank->pmu.at.control != 0)
		lost |= counters &
		    ~pmk_bank_counters(pmk_os_rdmsr(bank->pmu.at.control));
	if (lost == 0)
		return (true);

	/* A select that is useless now, but still the module's, is cleared. */
	lost = with_partners(bank, lost);
	pmk_bank_expect(bank);
	pmk_bank_idle(bank, lost & ~theirs);
	unpark(bank, lost & ~theirs);
	PMK_FOREACH(i, lost)
		pmk_counter_clear(&bank->counters[i]);
	bank->running &= ~lost;
	bank->usable &= ~lost;
	bank->pmu.is.stolen |= lost;
	return (false);
}
