/* SPDX-License-Identifier: BSD-2-Clause */

/* What each counter makes of what its CPU does. */

#include <stddef.h>

#include "select.h"

/* One CPU's step, as one of the counters sees it. */
struct work {
	struct pmu *pmu;
	int cpu; /* the counter's */
	enum pmu_ring ring;
	const uint64_t *step;
	bool siblings; /* the other thread made the step */
};

static const enum pmu_signal fixed_signals[FIXED_MAX] = { PMU_INSTRUCTIONS,
	PMU_CYCLES, PMU_REF_CYCLES, PMU_SLOTS };

/* Applies threshold, invert and edge, to events spread evenly over cycles. */
static uint64_t
filter(uint64_t select, uint64_t events, uint64_t cycles)
{
	uint64_t threshold = select >> 24 & 0xff, met;

	if (threshold == 0 && (select & SELECT_EDGE) == 0)
		return (events);
	if (threshold == 0)
		threshold = 1;
	if (events >= threshold * cycles)
		met = cycles;
	else if (events > (threshold - 1) * cycles)
		met = events - (threshold - 1) * cycles;
	else
		met = 0;
	if (select & SELECT_EDGE)
		return (met < cycles - met ? met : cycles - met);
	return (select & SELECT_INVERT ? cycles - met : met);
}

static uint64_t
events_in(const struct work *work, uint32_t code)
{
	const struct core *core = &work->pmu->core[work->cpu];
	const struct extra *row = core->family.extras;
	uint64_t valid, value;

	while (row != NULL && row->msr != 0 && row->code != code)
		row++;
	if (row == NULL || row->msr == 0)
		return (work->step[select_signal(core, code)]);
	value = *pmu_extra(work->pmu, work->cpu, row->msr, &valid);
	if (row->msr > 0x1a7)
		return (value != 0 ? work->step[PMU_OTHER] : 0);
	return (work->step[PMU_OFFCORE] * __builtin_popcount(value & 0xff));
}

/* Whether a general counter is live, and its filters let the work through. */
static bool
is_watching(const struct work *work, int n)
{
	const struct core *core = &work->pmu->core[work->cpu];
	uint64_t select = core->select[n];
	uint32_t code = select_code(core, select);
	uint64_t other_side =
	    work->ring == PMU_GUEST ? SELECT_HOST : SELECT_GUEST;

	if (!select_is_enabled(core, n) ||
	    !(select & (work->ring == PMU_USER ? SELECT_USER : SELECT_KERNEL)))
		return (false);
	if (work->siblings)
		return ((select & SELECT_ANY_THREAD) != 0);
	/* Nothing here runs a transaction. */
	if (has(core, INTEL))
		return (code != P6_PARKED && (select & SELECT_IN_TX) == 0);
	return (code != ZEN_MERGE &&
	    (select & (SELECT_GUEST | SELECT_HOST)) != other_side);
}

/* What a general counter gains in a step: whole events, and a fraction. */
struct gain {
	uint64_t events, millionths;
};

static struct gain
general_gain(const struct work *work, int n)
{
	const struct core *core = &work->pmu->core[work->cpu];
	uint64_t select = core->select[n], millionths, events;

	if (!is_watching(work, n) ||
	    select_objection(work->pmu, core, n) != NULL)
		return ((struct gain){ 0 });
	if (raised_millionths(work->pmu, core, select, work->step, &millionths))
		return ((struct gain){
		    millionths / MILLION, millionths % MILLION });
	events = events_in(work, select_code(core, select));
	return ((struct gain){
	    .events = filter(select, events, work->step[PMU_CYCLES]) });
}

/* Returns the whole events in some steps, and keeps the fraction for later. */
static uint64_t
general_events(const struct work *work, int n, uint64_t repeats)
{
	uint64_t *rest = &work->pmu->core[work->cpu].millionths[n];
	struct gain gain = general_gain(work, n);
	uint64_t fraction = *rest + gain.millionths * repeats;

	*rest = fraction % MILLION;
	return (gain.events * repeats + fraction / MILLION);
}

static uint64_t
general_gain_at_most(const struct work *work, int n)
{
	struct gain gain = general_gain(work, n);

	return (gain.events + (gain.millionths != 0));
}

static uint64_t
fixed_gain(const struct work *work, int n)
{
	const struct core *core = &work->pmu->core[work->cpu];
	uint64_t control = core->fixed_control >> 4 * n;

	if ((core->enable & GLOBAL_FIXED(n)) == 0 ||
	    !(control & (work->ring == PMU_USER ? FIXED_USER : FIXED_KERNEL)) ||
	    (work->siblings && (control & FIXED_ANY_THREAD) == 0))
		return (0);
	return (work->step[fixed_signals[n]]);
}

static uint64_t
headroom(const struct core *core, uint64_t counter)
{
	return (BIT(core->family.width) - counter);
}

/* Returns whether the counter wrapped. */
static bool
add(const struct core *core, uint64_t *counter, uint64_t amount)
{
	bool wraps = amount >= headroom(core, *counter);

	*counter = (*counter + amount) & BITS(core->family.width);
	return (wraps);
}

/* What a faulty counter sees of some events.  Fixed ones follow the general. */
static uint64_t
distort(const struct work *work, int n, uint64_t amount)
{
	const struct pmu *pmu = work->pmu;
	uint64_t *rest = &work->pmu->core[work->cpu].hundredths[n], hundredths;

	if (pmu->dead &
	    (n < GENERAL_MAX ? BIT(n) : GLOBAL_FIXED(n - GENERAL_MAX)))
		return (0);
	hundredths = *rest + amount % 100 * pmu->percent;
	*rest = hundredths % 100;
	return (amount / 100 * pmu->percent + hundredths / 100);
}

static void
check_period(struct pmu *pmu, int cpu, int n)
{
	struct core *core = &pmu->core[cpu];

	if ((core->loaded & BIT(n)) && (core->select[n] & SELECT_INTERRUPT) &&
	    headroom(core, core->counter[n]) <
		(uint64_t)core->family.least_period)
		pmu_misuse(pmu, cpu, "the period is below the minimum", n);
	core->loaded &= ~BIT(n);
}

static void
run_general(const struct work *work, int n, uint64_t repeats)
{
	struct core *core = &work->pmu->core[work->cpu];
	struct core *sibling = pmu_sibling(work->pmu, work->cpu);
	uint64_t amount = general_events(work, n, repeats);
	const char *why;

	if (!is_watching(work, n))
		return;
	if ((why = select_objection(work->pmu, core, n)) != NULL)
		pmu_misuse(work->pmu, work->cpu, why, n);
	check_period(work->pmu, work->cpu, n);
	if (sibling != NULL && has(core, SMT_LEAKS) &&
	    (core->select[n] & 0xfc) == 0xd0 && select_is_enabled(sibling, n)) {
		pmu_misuse(work->pmu, work->cpu, "it corrupts its sibling", n);
		add(sibling, &sibling->counter[n], amount);
	}
	if (!add(core, &core->counter[n], distort(work, n, amount)))
		return;
	/* A pair overflows only once its upper 16 bits do. */
	if (select_is_paired(core, n) && (++core->counter[n + 1] & 0xffff) != 0)
		return;
	core->status |= BIT(n);
	core->interrupt |= (core->select[n] & SELECT_INTERRUPT) != 0;
}

/*
 * PERF_METRICS has each class's share of the slots, in 255ths: retiring, bad
 * speculation, front end and back end, and for level 2 a part of each of those.
 */
static void
run_metrics(struct core *core, const uint64_t *step, uint64_t repeats)
{
	const uint64_t classes[4] = { step[PMU_UOPS],
		step[PMU_SLOTS] - step[PMU_UOPS] - step[PMU_FRONTEND_SLOTS] -
		    step[PMU_BACKEND_SLOTS],
		step[PMU_FRONTEND_SLOTS], step[PMU_BACKEND_SLOTS] };
	const uint64_t parts[4] = { step[PMU_STORES],
		4 * step[PMU_RECOVERY_CYCLES], 4 * step[PMU_L1I_MISSES],
		4 * step[PMU_L1D_MISSES] };
	uint64_t total = 0;

	for (int i = 0; i < 4; i++) {
		core->slots[i] += classes[i] * repeats;
		core->slots[4 + i] +=
		    (parts[i] < classes[i] ? parts[i] : classes[i]) * repeats;
		total += core->slots[i];
	}
	core->metrics = 0;
	for (int i = 0; i < (has(core, METRICS_2) ? 8 : 4) && total != 0; i++)
		core->metrics |=
		    ((core->slots[i] * 255 + total / 2) / total & 0xff)
		    << 8 * i;
}

static void
run_fixed(const struct work *work, int n, uint64_t repeats)
{
	struct core *core = &work->pmu->core[work->cpu];
	uint64_t gain = fixed_gain(work, n);

	if (fixed_signals[n] == PMU_SLOTS && gain != 0 && repeats != 0 &&
	    (core->enable & GLOBAL_METRICS) != 0)
		run_metrics(core, work->step, repeats);
	if (add(core, &core->fixed[n],
		distort(work, GENERAL_MAX + n, gain * repeats))) {
		core->status |= GLOBAL_FIXED(n);
		core->interrupt |=
		    (core->fixed_control >> 4 * n & FIXED_INTERRUPT) != 0;
	}
}

static void
run_core(const struct work *work, uint64_t repeats)
{
	const struct family *family = &work->pmu->core[work->cpu].family;

	for (int n = 0; n < family->counters; n++)
		run_general(work, n, repeats);
	for (int n = 0; n < family->fixed; n++)
		run_fixed(work, n, repeats);
}

/* The package's counters see every CPU and ring; its clock is CPU 0's. */
static void
run_package(const struct work *work, uint64_t repeats)
{
	struct package *package = &work->pmu->package;
	const struct core *core = &work->pmu->core[work->cpu];
	uint64_t enable = has(core, UNCORE) ? package->enable : BITS(4);

	for (int n = 0; n < PACKAGE_MAX; n++) {
		uint64_t select = package->select[n];
		uint32_t code = select_code(core, select);

		if ((select & SELECT_ENABLE) != 0 && (enable & BIT(n)) != 0)
			add(core, &package->counter[n],
			    filter(select,
				work->step[select_lookup(codes_package, code)],
				work->step[PMU_CYCLES]) *
				repeats);
	}
	if (work->cpu == 0 && package->clock_control != 0 &&
	    (enable & GLOBAL_FIXED(0)) != 0)
		add(core, &package->clock,
		    work->step[PMU_REF_CYCLES] * repeats);
}

/* A northbridge event on a core's counter sees the other cores too. */
static void
run_northbridge(const struct work *work, uint64_t repeats)
{
	struct work seen = *work;

	for (seen.cpu = 0; seen.cpu < work->pmu->cpus; seen.cpu++)
		for (int n = 0; n < 4 && seen.cpu != work->cpu; n++)
			if (select_uses_northbridge(
				&work->pmu->core[seen.cpu], n))
				run_general(&seen, n, repeats);
}

void
pmu_run(struct pmu *pmu, int cpu, enum pmu_ring ring,
    const uint64_t step[PMU_SIGNALS], uint64_t repeats)
{
	struct work work = { pmu, cpu, ring, step, false };
	struct work seen_by_sibling = { pmu, cpu ^ 1, ring, step, true };

	run_core(&work, repeats);
	run_package(&work, repeats);
	ibs_run(&pmu->core[cpu], ring, step, repeats);
	if (has(&pmu->core[cpu], NB_SHARED))
		run_northbridge(&work, repeats);
	if (pmu_sibling(pmu, cpu) != NULL)
		run_core(&seen_by_sibling, repeats);
}

static uint64_t
sooner(uint64_t repeats, uint64_t room, uint64_t gain)
{
	if (gain == 0 || (room + gain - 1) / gain > repeats)
		return (repeats);
	return ((room + gain - 1) / gain);
}

uint64_t
pmu_repeats_to_interrupt(struct pmu *pmu, int cpu, enum pmu_ring ring,
    const uint64_t step[PMU_SIGNALS])
{
	struct work work = { pmu, cpu, ring, step, false };
	const struct core *core = &pmu->core[cpu];
	uint64_t repeats = ibs_repeats_to_interrupt(core, step);

	for (int n = 0; n < core->family.counters; n++)
		if (core->select[n] & SELECT_INTERRUPT)
			repeats =
			    sooner(repeats, headroom(core, core->counter[n]),
				general_gain_at_most(&work, n));
	for (int n = 0; n < core->family.fixed; n++)
		if (core->fixed_control >> 4 * n & FIXED_INTERRUPT)
			repeats =
			    sooner(repeats, headroom(core, core->fixed[n]),
				fixed_gain(&work, n));
	return (repeats);
}

bool
pmu_take_interrupt(struct pmu *pmu, int cpu)
{
	struct core *core = &pmu->core[cpu];
	bool raised = core->interrupt;

	core->interrupt = false;
	if (raised && pmu->lost_pmi != 0)
		return (++core->interrupts % pmu->lost_pmi != 0);
	return (raised);
}
