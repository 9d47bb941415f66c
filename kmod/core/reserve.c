/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * Keeps the kernel's profiler off the PMU, or hands the PMU over to it.
 *
 * A hand-over runs beside any request.  To each CPU it is one more interrupt,
 * like a tick: it frees nothing, and leaves every table bound.  The profiler
 * announces itself before pmk_yield() takes the lock, so either pmk_reserve()
 * sees it, or pmk_yield() sees the reservation.
 */

#include "core.h"

static struct pmk_spin lock; /* guards these, and changes of pmk_yielded */
static uint32_t reserved;    /* general counters */
static struct pmk_layout msrs;
static bool gives_way;

static void
unreserve(void)
{
	PMK_FOREACH(i, reserved)
		pmk_os_unreserve(pmk_pmu_select_msr(&msrs, i),
		    pmk_pmu_counter_msr(&msrs, i));
	reserved = 0;
}

int
pmk_reserve(const struct pmk_layout *layout, uint32_t counters,
    enum pmk_watch watch, bool give_way)
{
	unsigned long interrupts = pmk_lock(&lock);
	bool busy = watch != PMK_BLIND && pmk_os_profiling();

	msrs = *layout;
	gives_way = give_way;
	PMK_FOREACH(i, counters) {
		busy = busy ||
		    !pmk_os_reserve(pmk_pmu_select_msr(&msrs, i),
			pmk_pmu_counter_msr(&msrs, i));
		if (!busy)
			reserved |= PMK_BIT(i);
	}
	if (busy)
		unreserve();
	pmk_unlock(&lock, interrupts);
	return (busy ? EBUSY : 0);
}

void
pmk_unreserve(void)
{
	unsigned long interrupts = pmk_lock(&lock);

	unreserve();
	__atomic_store_n(&pmk_yielded, false, __ATOMIC_RELAXED);
	pmk_unlock(&lock, interrupts);
}

uint32_t
pmk_reserved_msr(void)
{
	unsigned long interrupts = pmk_lock(&lock);
	uint32_t msr = reserved != 0 ?
	    pmk_pmu_counter_msr(&msrs, __builtin_ctz(reserved)) :
	    0;

	pmk_unlock(&lock, interrupts);
	return (msr);
}

static void
yield_cpu(void *unused __attribute__((unused)))
{
	struct pmk_cpu *cpu = pmk_this_cpu();

	if (cpu == NULL || !cpu->live || cpu->yielded || !pmk_has_yielded())
		return;
	pmk_cpu_enter(cpu);
	cpu->yielded = true;
	pmk_switch_audit(cpu, NULL);
	pmk_counters_give(&cpu->hw);
	pmk_counters_clear_extras(&cpu->hw);
	pmk_uncore_clear(cpu);
	pmk_cpu_leave(cpu);
}

/* A CPU that the broadcast misses, as it is not up yet, will see the flag. */
void
pmk_yield(bool always)
{
	unsigned long interrupts = pmk_lock(&lock);
	bool due = reserved != 0 && (gives_way || always);

	if (due)
		__atomic_store_n(&pmk_yielded, true, __ATOMIC_SEQ_CST);
	pmk_unlock(&lock, interrupts);
	if (!due)
		return;
	pmk_os_broadcast(yield_cpu, NULL);
	interrupts = pmk_lock(&lock);
	if (pmk_has_yielded())
		unreserve();
	pmk_unlock(&lock, interrupts);
	pmk_cpus_changed();
}

/* This may have cut into the core anywhere, so it takes no lock. */
void
pmk_halt(void)
{
	struct pmk_cpu *cpu = pmk_this_cpu();

	if (cpu == NULL)
		return;
	cpu->yielded = true;
	pmk_counters_expect(&cpu->hw);
	pmk_ibs_disable(&cpu->hw);
	cpu->hw.running = cpu->hw.lazy = 0;
	pmk_counters_give(&cpu->hw);
	pmk_uncore_clear(cpu);
}
