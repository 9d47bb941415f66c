/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * Handles the overflow interrupt, which is an NMI.
 *
 * An NMI is claimed if one of the module's counters has fired or is flagged,
 * or if an overflow was lately dealt with ahead of its interrupt.  Intel masks
 * the interrupt as it raises it, so only one can be late.  On AMD each counter
 * raises its own, which can lag behind any NMI that finds it fired, so all are
 * claimed for a while after every overflow.  The counters keep running
 * throughout, so one that did not fire loses nothing.
 */

#include "core.h"

/*
 * In each window a CPU may spend a budget on interrupts.  Once it is spent,
 * each interrupt doubles the number of overflows until the next.  The cost of
 * one is its handler's time, but no less than entry and exit take, and not so
 * much that a hypervisor's pause looks like a storm.  Copying stacks, which can
 * really take longer, raises that limit.
 *
 * Entry and exit can take far longer, as in a guest, and a counter that counts
 * them then feeds itself.  That shows in how far it has run past its overflow
 * when the handler reads it, and such an interrupt costs the most.
 */
#define WINDOW_NS 10000000
#define BUDGET_NS (WINDOW_NS / 4)
#define COST_MIN_NS 2000
#define COST_MAX_NS 50000
#define SKIP_MAX 0x7fff

static void
throttle(struct pmk_cpu *cpu, uint64_t start)
{
	uint64_t cost = pmk_os_now() - start;

	if (cost > COST_MAX_NS + cpu->copy_ns)
		cost = COST_MAX_NS + cpu->copy_ns;
	cpu->copy_ns = 0;
	cpu->spent_ns += cost > COST_MIN_NS ? cost : COST_MIN_NS;
	if (cpu->spent_ns > BUDGET_NS && cpu->skip < SKIP_MAX)
		cpu->skip = cpu->skip * 2 + 1;
}

static void
reload(struct pmk_cpu *cpu, uint32_t counters, const struct pmk_frame *frame,
    uint64_t now)
{
	struct pmk_counters *hw = &cpu->hw;

	if (!pmk_counters_verify(hw, counters, false))
		pmk_cpus_changed();
	PMK_FOREACH(i, counters & hw->running) {
		struct pmk_counter *counter = &hw->counters[i];
		uint64_t period;

		pmk_counters_read(hw, i);
		if (counter->due && counter->last > counter->period / 8)
			cpu->spent_ns += COST_MAX_NS;
		period = counter->period;
		pmk_period_adapt(counter, now, PMK_PERIOD_MAX);
		pmk_counters_load(hw, i, cpu->skip);
		if (counter->due)
			pmk_sample_log(cpu, i, period, frame, NULL, now);
	}
}

/* Returns the units that had fired. */
static uint32_t
reload_ibs(struct pmk_cpu *cpu, const struct pmk_frame *frame, uint64_t now)
{
	struct pmk_counters *hw = &cpu->hw;
	uint32_t fired = pmk_ibs_fired(hw);

	PMK_FOREACH(i, fired) {
		uint64_t words[PMK_IBS_WORDS];

		if (!pmk_ibs_read(hw, i, words))
			continue;
		if (hw->counters[i].due)
			pmk_sample_log(
			    cpu, i, hw->counters[i].period, frame, words, now);
		pmk_period_adapt(
		    &hw->counters[i], now, pmk_ibs_period_max(&hw->pmu, i));
		pmk_ibs_load(hw, i, cpu->skip);
	}
	return (fired);
}

static bool
masks_itself(const struct pmk_counters *hw)
{
	return ((hw->pmu.has & PMK_HAS_INTEL) != 0);
}

static void
serve(struct pmk_cpu *cpu, uint32_t fired, uint32_t flagged,
    const struct pmk_frame *frame)
{
	struct pmk_counters *hw = &cpu->hw;
	uint64_t now = pmk_os_now();
	uint32_t later;

	if (now - cpu->window_ns >= WINDOW_NS) {
		cpu->window_ns = now;
		cpu->spent_ns = cpu->skip = 0;
	}
	/* An aborted transaction can leave a counter flagged but not fired. */
	fired |= flagged;
	reload(cpu, fired, frame, now);
	pmk_counters_acknowledge(hw, flagged & hw->usable);
	pmk_os_unmask();
	fired |= reload_ibs(cpu, frame, now);

	/* An overflow while the interrupt was masked has raised none. */
	if ((later = pmk_counters_fired(hw)) != 0) {
		flagged = pmk_counters_flagged(hw) & later;
		pmk_counters_acknowledge(hw, flagged);
		reload(cpu, later, frame, now);
	}
	if (later != 0 || (fired & (fired - 1)) != 0 ||
	    (fired != 0 && !masks_itself(hw)))
		pmk_counters_expect(hw);
	throttle(cpu, now);
}

static bool
take_expected(struct pmk_counters *hw)
{
	uint64_t until = hw->expected_ns;

	if (masks_itself(hw))
		hw->expected_ns = 0;
	return (until != 0 && pmk_os_now() <= until);
}

bool
pmk_nmi(const struct pmk_frame *frame)
{
	struct pmk_cpu *cpu = pmk_this_cpu();
	uint32_t fired, flagged;

	if (cpu == NULL)
		return (false);
	fired = pmk_counters_fired(&cpu->hw);
	flagged = pmk_counters_flagged(&cpu->hw);
	if (fired == 0 && flagged == 0 && pmk_ibs_fired(&cpu->hw) == 0 &&
	    !take_expected(&cpu->hw))
		return (false);
	if (__atomic_load_n(&cpu->busy, __ATOMIC_RELAXED)) {
		cpu->frame = *frame;
		cpu->frame.registers = NULL;
		__atomic_store_n(&cpu->deferred, true, __ATOMIC_RELAXED);
	} else
		serve(cpu, fired, flagged, frame);
	return (true);
}

static void
set_busy(struct pmk_cpu *cpu, bool busy)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	__atomic_store_n(&cpu->busy, busy, __ATOMIC_RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

void
pmk_cpu_enter(struct pmk_cpu *cpu)
{
	set_busy(cpu, true);
}

/*
 * Here, unlike in the handler, a second NMI can cut in, to find the counter
 * that raised it reloaded already.  So one is expected from the start.
 */
static PMK_RARE void
serve_deferred(struct pmk_cpu *cpu)
{
	struct pmk_frame frame;

	set_busy(cpu, true);
	__atomic_store_n(&cpu->deferred, false, __ATOMIC_RELAXED);
	frame = cpu->frame;
	pmk_counters_expect(&cpu->hw);
	serve(cpu, pmk_counters_fired(&cpu->hw), pmk_counters_flagged(&cpu->hw),
	    &frame);
	set_busy(cpu, false);
}

void
pmk_cpu_leave(struct pmk_cpu *cpu)
{
	set_busy(cpu, false);
	while (__atomic_load_n(&cpu->deferred, __ATOMIC_RELAXED))
		serve_deferred(cpu);
}
