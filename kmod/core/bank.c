/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Starting, stopping, reading and loading counters. */

#include "bank.h"

#define DISTANCE_MIN 128	   /* the largest that any erratum asks for */
#define DISTANCE_AMPLE PMK_BIT(30) /* need not be reloaded just to count */
#define LATE_NS 100000000
#define RDPMC_FIXED 0x40000000
#define ZEN_MERGE 0xf004000ffULL
#define P6_PARKED 0x2e
#define AMD_GUEST PMK_BIT(40)
#define AMD_HOST PMK_BIT(41)
#define MSR_FEATURES 0xc0000080 /* EFER */
#define FEATURE_SVM PMK_BIT(12)

uint64_t
pmk_bank_global(uint32_t counters)
{
	return (
	    (counters & PMK_GENERAL) | (uint64_t)(counters >> PMK_FIXED) << 32);
}

uint32_t
pmk_bank_counters(uint64_t global)
{
	return ((global & PMK_GENERAL) | global >> 32 << PMK_FIXED);
}

static uint64_t
nibble(uint64_t select)
{
	return (((select & PMK_SEL_KERNEL) != 0 ? 0x1 : 0) |
	    ((select & PMK_SEL_USER) != 0 ? 0x2 : 0) |
	    ((select & PMK_SEL_ANYTHREAD) != 0 ? 0x4 : 0) |
	    ((select & PMK_SEL_INTERRUPT) != 0 ? 0x8 : 0));
}

/* Select 0 enables both counters, so an idle one gets a code that is silent. */
static uint64_t
p6_select(unsigned i, uint64_t select)
{
	if (select == 0)
		select = P6_PARKED;
	return (i == 0 ? select | PMK_SEL_ENABLE : select & ~PMK_SEL_ENABLE);
}

/* 0 makes a counter idle.  Fixed counters wait for write_fixed(). */
static void
set_select(struct pmk_bank *bank, unsigned i, uint64_t select)
{
	if (i >= PMK_FIXED) {
		unsigned shift = i % PMK_FIXED * 4;

		select = nibble(select);
		bank->fixed_control &= ~(0xfULL << shift);
		bank->fixed_control |= select << shift;
	} else {
		if ((bank->pmu.has & PMK_HAS_ONE_ENABLE) != 0)
			select = p6_select(i, select);
		pmk_os_wrmsr(pmk_pmu_select_msr(&bank->pmu.at, i), select);
	}
	bank->counters[i].select = select;
}

static void
write_fixed(const struct pmk_bank *bank, uint32_t changed)
{
	if ((changed & ~PMK_GENERAL) != 0)
		pmk_os_wrmsr(PMK_MSR_FIXED_CONTROL, bank->fixed_control);
}

void
pmk_bank_idle(struct pmk_bank *bank, uint32_t counters)
{
	PMK_FOREACH(i, counters)
		set_select(bank, i, 0);
	write_fixed(bank, counters);
}

static uint64_t
value_of(const struct pmk_bank *bank, unsigned i)
{
	return (pmk_os_rdpmc(i < PMK_FIXED ? i : RDPMC_FIXED + i - PMK_FIXED) &
	    bank->counters[i].mask);
}

static bool
has_fired(const struct pmk_counter *counter, uint64_t value)
{
	return (value <= counter->mask >> 1);
}

uint32_t
pmk_bank_fired(const struct pmk_bank *bank)
{
	uint32_t fired = 0;

	PMK_FOREACH(i, bank->running)
		if (has_fired(&bank->counters[i], value_of(bank, i)))
			fired |= PMK_BIT(i);
	return (fired);
}

bool
pmk_bank_read(struct pmk_bank *bank, unsigned i)
{
	struct pmk_counter *counter = &bank->counters[i];
	uint64_t value = value_of(bank, i);
	uint64_t events = (value - counter->last) & counter->mask;

	counter->last = value;
	counter->count += events;
	if (counter->period != 0)
		pmk_phase_advance(counter, events);
	return (has_fired(counter, value));
}

void
pmk_bank_load(struct pmk_bank *bank, unsigned i, unsigned skip)
{
	const struct pmk_pmu *pmu = &bank->pmu;
	struct pmk_counter *counter = &bank->counters[i];
	bool narrow = i < PMK_FIXED && (pmu->has & PMK_HAS_SHORT_WRITE) != 0;
	uint64_t writable = narrow ? PMK_ONES(32) : counter->mask;
	uint64_t distance = writable >> 1 & ~63ULL;

	if (counter->period != 0) {
		uint64_t left = counter->period * (skip + 1) - counter->elapsed;

		if (left < distance)
			distance = left > DISTANCE_MIN ? left : DISTANCE_MIN;
		if ((pmu->has & PMK_HAS_BDM11) != 0)
			distance = (distance + 63) & ~63ULL;
	}
	counter->last = -distance & counter->mask;
	pmk_os_wrmsr(pmk_pmu_counter_msr(&pmu->at, i), -distance & writable);
	if ((counter->setting.flags & PMK_PAIR) != 0)
		pmk_os_wrmsr(pmk_pmu_counter_msr(&pmu->at, i + 1), 0xffff);
}

uint32_t
pmk_bank_flagged(const struct pmk_bank *bank)
{
	if (bank->pmu.at.status == 0 || bank->usable == 0)
		return (0);
	return (pmk_bank_counters(pmk_os_rdmsr(bank->pmu.at.status)) &
	    bank->usable);
}

void
pmk_bank_acknowledge(const struct pmk_bank *bank, uint32_t counters)
{
	if (counters != 0)
		pmk_os_wrmsr(bank->pmu.at.clear, pmk_bank_global(counters));
}

void
pmk_bank_expect(struct pmk_bank *bank)
{
	bank->expected_ns = pmk_os_now() + LATE_NS;
}

static bool
needs_rinse(const struct pmk_bank *bank, uint32_t starting)
{
	return ((bank->pmu.has & PMK_HAS_AAK100) != 0 &&
	    (starting & 0xf) != 0 && (bank->usable & 0xf) == 0xf);
}

/* Nehalem's cure for miscounting: run four set events for an instant. */
static PMK_RARE void
rinse(struct pmk_bank *bank)
{
	static const uint64_t selects[] = { 0x4300b5, 0x4300d2, 0x4300b1,
		0x4300b1 };
	uint32_t control = bank->pmu.at.control;
	uint64_t others = pmk_os_rdmsr(control) & ~0xfULL;

	pmk_os_wrmsr(control, others);
	PMK_FOREACH(i, 0xf) {
		set_select(bank, i, selects[i]);
		pmk_os_wrmsr(pmk_pmu_counter_msr(&bank->pmu.at, i), 0);
	}
	pmk_os_wrmsr(control, others | 0xf);
	pmk_os_wrmsr(control, others);
	pmk_bank_idle(bank, 0xf);
	pmk_os_wrmsr(control, others | 0xf);
	bank->stopped &= ~0xf;
}

static uint32_t
staying(struct pmk_bank *bank, const struct pmk_slice *slice,
    struct pmk_phases *thread)
{
	uint32_t stay = 0;

	PMK_FOREACH(i, bank->running & slice->counters)
		if (pmk_phase_stays(
			bank, &bank->counters[i], &slice->settings[i], thread))
			stay |= PMK_BIT(i);
	return (
	    needs_rinse(bank, slice->counters & ~stay) ? stay & ~0xf : stay);
}

static PMK_RARE void
stop(struct pmk_bank *bank, uint32_t counters)
{
	uint32_t merged = 0;

	PMK_FOREACH(i, counters)
		if ((bank->counters[i].setting.flags & PMK_PAIR) != 0)
			merged |= PMK_BIT(i + 1);
	pmk_bank_idle(bank, counters | merged);
	PMK_FOREACH(i, counters) {
		if (pmk_bank_read(bank, i))
			pmk_bank_expect(bank);
		pmk_phase_suspend(&bank->counters[i]);
	}
	/* Until here an NMI finds them by pmk_bank_fired(). */
	__atomic_store_n(
	    &bank->running, bank->running & ~counters, __ATOMIC_RELEASE);
}

/* The counters whose selects are written when some start. */
static uint32_t
involved(const struct pmk_bank *bank, const struct pmk_slice *slice,
    uint32_t starting)
{
	uint32_t counters = starting | (needs_rinse(bank, starting) ? 0xf : 0);

	PMK_FOREACH(i, starting)
		if ((slice->settings[i].flags & PMK_PAIR) != 0)
			counters |= PMK_BIT(i + 1);
	return (counters);
}

/* Forgets what has been looked at, since others can change it. */
static void
distrust(struct pmk_bank *bank, uint64_t now)
{
	bank->trusted = 0;
	bank->trusted_ns = now;
	bank->exposed = pmk_os_user_rdpmc();
}

static void
verify_untrusted(struct pmk_bank *bank, uint32_t counters)
{
	if ((counters &= ~bank->trusted) != 0) {
		bank->trusted |= counters;
		pmk_bank_verify(bank, counters, true);
	}
}

uint32_t
pmk_bank_stop(struct pmk_bank *bank, const struct pmk_slice *slice,
    struct pmk_phases *thread, enum pmk_check check, uint64_t now)
{
	uint32_t stay = staying(bank, slice, thread), coast = 0, ran;
	uint32_t starting = slice->counters & bank->usable & ~stay;
	uint32_t at_stake = ~0U; /* to be charged or written */

	if (check != PMK_AT_SWITCH || now - bank->trusted_ns > PMK_TRUST_NS)
		distrust(bank, now);
	/* None coasts when one starts, which may need its neighbours idle. */
	if (check == PMK_AT_SWITCH && starting == 0 && !bank->exposed) {
		coast = bank->may_coast & ~stay;
		at_stake = bank->running & ~bank->coasting;
	} else if (check != PMK_ALL)
		at_stake = bank->running | involved(bank, slice, starting);
	verify_untrusted(bank, at_stake);
	stay &= bank->running;
	coast &= bank->running;
	ran = (bank->running & ~bank->coasting) | bank->ibs_running;
	if ((bank->stopped = bank->running & ~stay & ~coast) != 0)
		stop(bank, bank->stopped);
	PMK_FOREACH(i, stay | (coast & ran))
		pmk_bank_read(bank, i);
	/* What they have counted since their task left belongs to no one. */
	PMK_FOREACH(i, bank->coasting)
		pmk_counter_clear(&bank->counters[i]);
	bank->coasting = coast;
	if (bank->ibs_running != 0)
		pmk_ibs_stop(bank, slice, thread);
	return (ran);
}

/*
 * A register that no event needs keeps its value, since on Nehalem the sibling
 * thread may be using it.  For the same reason it is written anew when next
 * needed.
 */
static void
write_extras(struct pmk_bank *bank, const uint64_t extra[PMK_EXTRAS])
{
#pragma GCC unroll 4
	for (int i = 0; i < PMK_EXTRAS; i++)
		if (extra[i] != 0 && extra[i] != bank->extra[i]) {
			pmk_os_wrmsr(pmk_extra_msrs[i], extra[i]);
			bank->dirty_extras |= PMK_BIT(i);
		}
	memcpy(bank->extra, extra, sizeof(bank->extra));
}

/* AMD's host-only counts nothing while SVM is off, when all is host. */
static uint64_t
select_for(const struct pmk_bank *bank, uint64_t select)
{
	if ((bank->pmu.has & PMK_HAS_INTEL) == 0 &&
	    (select & (AMD_GUEST | AMD_HOST)) == AMD_HOST &&
	    (pmk_os_rdmsr(MSR_FEATURES) & FEATURE_SVM) == 0)
		select &= ~AMD_HOST;
	return (select | PMK_SEL_RUN);
}

/* Whether an idle counter can count on from the value that it has. */
static bool
has_room(struct pmk_bank *bank, unsigned i)
{
	struct pmk_counter *counter = &bank->counters[i];

	if ((bank->stopped & PMK_BIT(i)) == 0)
		counter->last = value_of(bank, i);
	return (!has_fired(counter, counter->last) &&
	    counter->mask - counter->last >= DISTANCE_AMPLE);
}

static PMK_RARE void
start(struct pmk_bank *bank, unsigned i, const struct pmk_setting *setting,
    struct pmk_phases *thread)
{
	struct pmk_counter *counter = &bank->counters[i];
	bool pair = (setting->flags & PMK_PAIR) != 0;

	if (pair && (bank->usable & PMK_BIT(i + 1)) == 0)
		return;
	pmk_phase_resume(bank, counter, setting, thread);
	if (counter->phases != NULL || pair || !has_room(bank, i))
		pmk_bank_load(bank, i, 0);
	bank->running |= PMK_BIT(i);
	/* One that samples would interrupt, and SVM may come or go. */
	if (counter->phases == NULL && (setting->select & AMD_HOST) == 0)
		bank->may_coast |= PMK_BIT(i);
	else
		bank->may_coast &= ~PMK_BIT(i);
	if (pair)
		set_select(bank, i + 1, ZEN_MERGE);
	set_select(bank, i, select_for(bank, setting->select));
}

void
pmk_bank_start(struct pmk_bank *bank, const struct pmk_slice *slice,
    struct pmk_phases *thread)
{
	uint32_t starting = slice->counters & bank->usable & ~bank->running;

	if ((bank->pmu.has & PMK_HAS_INTEL) != 0)
		write_extras(bank, slice->extra);
	if (needs_rinse(bank, starting))
		rinse(bank);
	PMK_FOREACH(i, starting)
		start(bank, i, &slice->settings[i], thread);
	write_fixed(bank, starting);
	if ((slice->counters & PMK_IBS_UNITS) != 0)
		pmk_ibs_start(bank, slice, thread);
}
