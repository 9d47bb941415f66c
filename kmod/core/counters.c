/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Starts, stops, reads and loads the hardware counters of one CPU. */

#include "counters.h"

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
pmk_counters_to_global(uint32_t counters)
{
	return (
	    (counters & PMK_GENERAL) | (uint64_t)(counters >> PMK_FIXED) << 32);
}

uint32_t
pmk_counters_from_global(uint64_t global)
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

/* On P6 select 0 enables both counters, so an idle one gets a silent event. */
static uint64_t
p6_select(unsigned i, uint64_t select)
{
	if (select == 0)
		select = P6_PARKED;
	return (i == 0 ? select | PMK_SEL_ENABLE : select & ~PMK_SEL_ENABLE);
}

/* A select of 0 idles a counter.  A fixed one changes at write_fixed(). */
static void
set_select(struct pmk_counters *hw, unsigned i, uint64_t select)
{
	if (i >= PMK_FIXED) {
		unsigned shift = i % PMK_FIXED * 4;

		select = nibble(select);
		hw->fixed_control &= ~(0xfULL << shift);
		hw->fixed_control |= select << shift;
	} else {
		if ((hw->pmu.has & PMK_HAS_ONE_ENABLE) != 0)
			select = p6_select(i, select);
		pmk_os_wrmsr(pmk_pmu_select_msr(&hw->pmu.msrs, i), select);
	}
	hw->counters[i].select = select;
}

static void
write_fixed(const struct pmk_counters *hw, uint32_t changed)
{
	if ((changed & ~PMK_GENERAL) != 0)
		pmk_os_wrmsr(PMK_MSR_FIXED_CONTROL, hw->fixed_control);
}

void
pmk_counters_idle(struct pmk_counters *hw, uint32_t counters)
{
	PMK_FOREACH(i, counters)
		set_select(hw, i, 0);
	write_fixed(hw, counters);
}

static uint64_t
value_of(const struct pmk_counters *hw, unsigned i)
{
	return (pmk_os_rdpmc(i < PMK_FIXED ? i : RDPMC_FIXED + i - PMK_FIXED) &
	    hw->counters[i].mask);
}

static bool
has_fired(const struct pmk_counter *counter, uint64_t value)
{
	return (value <= counter->mask >> 1);
}

uint32_t
pmk_counters_fired(const struct pmk_counters *hw)
{
	uint32_t fired = 0;

	PMK_FOREACH(i, hw->running)
		if (has_fired(&hw->counters[i], value_of(hw, i)))
			fired |= PMK_BIT(i);
	return (fired);
}

bool
pmk_counters_read(struct pmk_counters *hw, unsigned i)
{
	struct pmk_counter *counter = &hw->counters[i];
	uint64_t value = value_of(hw, i);
	uint64_t events = (value - counter->last) & counter->mask;

	counter->last = value;
	counter->count += events;
	if (counter->period != 0)
		pmk_period_advance(counter, events);
	return (has_fired(counter, value));
}

void
pmk_counters_load(struct pmk_counters *hw, unsigned i, unsigned skip)
{
	const struct pmk_pmu *pmu = &hw->pmu;
	struct pmk_counter *counter = &hw->counters[i];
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
	pmk_os_wrmsr(pmk_pmu_counter_msr(&pmu->msrs, i), -distance & writable);
	if ((counter->setting.flags & PMK_PAIR) != 0)
		pmk_os_wrmsr(pmk_pmu_counter_msr(&pmu->msrs, i + 1), 0xffff);
}

uint32_t
pmk_counters_flagged(const struct pmk_counters *hw)
{
	if (hw->pmu.msrs.status == 0 || hw->usable == 0)
		return (0);
	return (pmk_counters_from_global(pmk_os_rdmsr(hw->pmu.msrs.status)) &
	    hw->usable);
}

void
pmk_counters_acknowledge(const struct pmk_counters *hw, uint32_t counters)
{
	if (counters != 0)
		pmk_os_wrmsr(
		    hw->pmu.msrs.clear, pmk_counters_to_global(counters));
}

void
pmk_counters_expect(struct pmk_counters *hw)
{
	hw->expected_ns = pmk_os_now() + LATE_NS;
}

static bool
needs_aak100(const struct pmk_counters *hw, uint32_t starting)
{
	return ((hw->pmu.has & PMK_HAS_AAK100) != 0 && (starting & 0xf) != 0 &&
	    (hw->usable & 0xf) == 0xf);
}

/* Nehalem's erratum AAK100 is avoided by running these events briefly. */
static PMK_RARE void
avoid_aak100(struct pmk_counters *hw)
{
	static const uint64_t selects[] = { 0x4300b5, 0x4300d2, 0x4300b1,
		0x4300b1 };
	uint32_t control = hw->pmu.msrs.control;
	uint64_t others = pmk_os_rdmsr(control) & ~0xfULL;

	pmk_os_wrmsr(control, others);
	PMK_FOREACH(i, 0xf) {
		set_select(hw, i, selects[i]);
		pmk_os_wrmsr(pmk_pmu_counter_msr(&hw->pmu.msrs, i), 0);
	}
	pmk_os_wrmsr(control, others | 0xf);
	pmk_os_wrmsr(control, others);
	pmk_counters_idle(hw, 0xf);
	pmk_os_wrmsr(control, others | 0xf);
	hw->stopped &= ~0xf;
}

static uint32_t
staying(struct pmk_counters *hw, const struct pmk_slice *slice,
    struct pmk_periods *thread)
{
	uint32_t stay = 0;

	PMK_FOREACH(i, hw->running & slice->counters)
		if (pmk_period_stays(
			hw, &hw->counters[i], &slice->settings[i], thread))
			stay |= PMK_BIT(i);
	return (needs_aak100(hw, slice->counters & ~stay) ? stay & ~0xf : stay);
}

static PMK_RARE void
stop(struct pmk_counters *hw, uint32_t counters)
{
	uint32_t merged = 0;

	PMK_FOREACH(i, counters)
		if ((hw->counters[i].setting.flags & PMK_PAIR) != 0)
			merged |= PMK_BIT(i + 1);
	pmk_counters_idle(hw, counters | merged);
	PMK_FOREACH(i, counters) {
		if (pmk_counters_read(hw, i))
			pmk_counters_expect(hw);
		pmk_period_suspend(&hw->counters[i]);
	}
	/* Until here an NMI finds them by pmk_counters_fired(). */
	__atomic_store_n(
	    &hw->running, hw->running & ~counters, __ATOMIC_RELEASE);
}

/* The counters whose selects are written when some start. */
static uint32_t
involved(const struct pmk_counters *hw, const struct pmk_slice *slice,
    uint32_t starting)
{
	uint32_t counters = starting | (needs_aak100(hw, starting) ? 0xf : 0);

	PMK_FOREACH(i, starting)
		if ((slice->settings[i].flags & PMK_PAIR) != 0)
			counters |= PMK_BIT(i + 1);
	return (counters);
}

/* Forgets which counters were verified, since another agent can change them. */
static void
distrust(struct pmk_counters *hw, uint64_t now)
{
	hw->trusted = 0;
	hw->trusted_ns = now;
	hw->exposed = pmk_os_user_rdpmc();
}

static void
verify_untrusted(struct pmk_counters *hw, uint32_t counters)
{
	if ((counters &= ~hw->trusted) != 0) {
		hw->trusted |= counters;
		pmk_counters_verify(hw, counters, true);
	}
}

uint32_t
pmk_counters_stop(struct pmk_counters *hw, const struct pmk_slice *slice,
    struct pmk_periods *thread, enum pmk_check check, uint64_t now)
{
	uint32_t stay = staying(hw, slice, thread), lazy = 0, ran;
	uint32_t starting = slice->counters & hw->usable & ~stay;
	uint32_t to_verify = ~0U; /* to be charged or written */

	if (check != PMK_AT_SWITCH || now - hw->trusted_ns > PMK_TRUST_NS)
		distrust(hw, now);
	/* None stays lazy if one starts, which may need idle neighbours. */
	if (check == PMK_AT_SWITCH && starting == 0 && !hw->exposed) {
		lazy = hw->lazy_ok & ~stay;
		to_verify = hw->running & ~hw->lazy;
	} else if (check != PMK_ALL)
		to_verify = hw->running | involved(hw, slice, starting);
	verify_untrusted(hw, to_verify);
	stay &= hw->running;
	lazy &= hw->running;
	ran = (hw->running & ~hw->lazy) | hw->ibs_running;
	if ((hw->stopped = hw->running & ~stay & ~lazy) != 0)
		stop(hw, hw->stopped);
	PMK_FOREACH(i, stay | (lazy & ran))
		pmk_counters_read(hw, i);
	/* What they have counted since their task left belongs to no one. */
	PMK_FOREACH(i, hw->lazy)
		pmk_counter_clear(&hw->counters[i]);
	hw->lazy = lazy;
	if (hw->ibs_running != 0)
		pmk_ibs_stop(hw, slice, thread);
	return (ran);
}

/*
 * A register that no event needs keeps its value, since on Nehalem the sibling
 * thread may be using it.  For the same reason it is written anew when next
 * needed.
 */
static void
write_extras(struct pmk_counters *hw, const uint64_t extra[PMK_EXTRAS])
{
#pragma GCC unroll 4
	for (int i = 0; i < PMK_EXTRAS; i++)
		if (extra[i] != 0 && extra[i] != hw->extra[i]) {
			pmk_os_wrmsr(pmk_extra_msrs[i], extra[i]);
			hw->dirty_extras |= PMK_BIT(i);
		}
	memcpy(hw->extra, extra, sizeof(hw->extra));
}

/*
 * AMD's host-only bit counts nothing while SVM is off, so it is dropped then.
 */
static uint64_t
select_for(const struct pmk_counters *hw, uint64_t select)
{
	if ((hw->pmu.has & PMK_HAS_INTEL) == 0 &&
	    (select & (AMD_GUEST | AMD_HOST)) == AMD_HOST &&
	    (pmk_os_rdmsr(MSR_FEATURES) & FEATURE_SVM) == 0)
		select &= ~AMD_HOST;
	return (select | PMK_SEL_RUN);
}

/* Whether an idle counter is far enough from overflow to need no reload. */
static bool
has_room(struct pmk_counters *hw, unsigned i)
{
	struct pmk_counter *counter = &hw->counters[i];

	if ((hw->stopped & PMK_BIT(i)) == 0)
		counter->last = value_of(hw, i);
	return (!has_fired(counter, counter->last) &&
	    counter->mask - counter->last >= DISTANCE_AMPLE);
}

static PMK_RARE void
start(struct pmk_counters *hw, unsigned i, const struct pmk_setting *setting,
    struct pmk_periods *thread)
{
	struct pmk_counter *counter = &hw->counters[i];
	bool pair = (setting->flags & PMK_PAIR) != 0;

	if (pair && (hw->usable & PMK_BIT(i + 1)) == 0)
		return;
	pmk_period_resume(hw, counter, setting, thread);
	if (counter->periods != NULL || pair || !has_room(hw, i))
		pmk_counters_load(hw, i, 0);
	hw->running |= PMK_BIT(i);
	/* If lazy, a sampler would interrupt, and host-only would miss SVM. */
	if (counter->periods == NULL && (setting->select & AMD_HOST) == 0)
		hw->lazy_ok |= PMK_BIT(i);
	else
		hw->lazy_ok &= ~PMK_BIT(i);
	if (pair)
		set_select(hw, i + 1, ZEN_MERGE);
	set_select(hw, i, select_for(hw, setting->select));
}

void
pmk_counters_start(struct pmk_counters *hw, const struct pmk_slice *slice,
    struct pmk_periods *thread)
{
	uint32_t starting = slice->counters & hw->usable & ~hw->running;

	if ((hw->pmu.has & PMK_HAS_INTEL) != 0)
		write_extras(hw, slice->extra);
	if (needs_aak100(hw, starting))
		avoid_aak100(hw);
	PMK_FOREACH(i, starting)
		start(hw, i, &slice->settings[i], thread);
	write_fixed(hw, starting);
	if ((slice->counters & PMK_IBS_UNITS) != 0)
		pmk_ibs_start(hw, slice, thread);
}
