/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * Acquires and releases the PMU of every CPU, and follows CPUs as they go
 * online and offline.
 */

#include "core.h"

static struct pmk_cpus known;
static uint32_t reserved; /* general counters */
static struct pmk_layout reserved_msrs;

/* A CPU whose counters fail their test still keeps time, but counts nothing. */
static int
begin(struct pmk_cpu *cpu)
{
	int error = pmk_counters_take(&cpu->hw);

	if (error != 0)
		cpu->hw.pmu.desc.held = cpu->hw.pmu.desc.counters;
	cpu->live = true;
	pmk_switch_sync(cpu, NULL);
	return (error);
}

static void
end(struct pmk_cpu *cpu)
{
	if (!cpu->live)
		return;
	cpu->live = false;
	pmk_switch_off(cpu);
	pmk_counters_give(&cpu->hw);
	pmk_uncore_clear(cpu);
}

static int
discover(unsigned id)
{
	struct pmk_cpu *cpu = pmk_os_alloc(sizeof(*cpu));
	unsigned long interrupts;
	int error;

	if (cpu == NULL)
		return (ENOMEM);
	cpu->id = id;
	interrupts = pmk_os_interrupts_off();
	error = pmk_pmu_detect(&cpu->hw.pmu);
	pmk_os_interrupts_restore(interrupts);
	if (error != 0) {
		pmk_os_free(cpu);
		return (error);
	}
	__atomic_store_n(&pmk_cpus[id], cpu, __ATOMIC_RELEASE);
	pmk_set_add(&known, id);
	return (0);
}

static void
set_online(struct pmk_cpu *cpu, bool up)
{
	unsigned long interrupts = pmk_os_interrupts_off();

	pmk_cpu_enter(cpu);
	if (up) {
		cpu->online = true;
		pmk_set_add(&pmk_online, cpu->id);
		if (pmk_acquired)
			begin(cpu);
	} else {
		end(cpu);
		pmk_set_remove(&pmk_online, cpu->id);
		cpu->online = false;
	}
	pmk_cpu_leave(cpu);
	pmk_cpus_changed();
	pmk_os_interrupts_restore(interrupts);
}

int
pmk_cpu_up(void)
{
	unsigned id = pmk_os_cpu();
	int error;

	if (id >= PMK_CPUS_MAX)
		return (ERANGE);
	if (pmk_cpus[id] == NULL && (error = discover(id)) != 0)
		return (error);
	set_online(pmk_cpus[id], true);
	return (0);
}

void
pmk_cpu_down(void)
{
	struct pmk_cpu *cpu = pmk_this_cpu();

	if (cpu != NULL)
		set_online(cpu, false);
}

void
pmk_unload(void)
{
	PMK_FOREACH_CPU(id, &known) {
		pmk_os_free(pmk_cpus[id]);
		pmk_cpus[id] = NULL;
	}
	memset(&known, 0, sizeof(known));
	memset(&pmk_online, 0, sizeof(pmk_online));
}

static void
unreserve(void)
{
	PMK_FOREACH(i, reserved)
		pmk_os_unreserve(pmk_pmu_select_msr(&reserved_msrs, i),
		    pmk_pmu_counter_msr(&reserved_msrs, i));
	reserved = 0;
}

static int
reserve(void)
{
	uint32_t counters = 0;

	PMK_FOREACH_CPU(id, &known) {
		counters |= pmk_cpus[id]->hw.pmu.desc.counters;
		reserved_msrs = pmk_cpus[id]->hw.pmu.legacy;
	}
	PMK_FOREACH(i, counters & PMK_GENERAL) {
		if (!pmk_os_reserve(pmk_pmu_select_msr(&reserved_msrs, i),
			pmk_pmu_counter_msr(&reserved_msrs, i))) {
			unreserve();
			return (EBUSY);
		}
		reserved |= PMK_BIT(i);
	}
	return (0);
}

static void
acquire(struct pmk_cpu *cpu, void *result)
{
	int error = begin(cpu);

	if (error != 0)
		__atomic_store_n((int *)result, error, __ATOMIC_RELAXED);
	if (pmk_uncore_running(cpu))
		__atomic_store_n(&pmk_uncore_held, true, __ATOMIC_RELAXED);
}

int
pmk_do_acquire(union pmk_argument *argument)
{
	int error;

	if (argument->number != PMK_VERSION)
		return (EPROTO);
	if (pmk_acquired)
		return (EALREADY);
	if ((error = reserve()) != 0)
		return (error);
	pmk_acquired = true;
	pmk_uncore_held = false;
	pmk_cpus_visit(&pmk_online, acquire, &error);
	if (error != 0)
		pmk_cpus_release();
	return (error);
}

static void
release(struct pmk_cpu *cpu, void *unused __attribute__((unused)))
{
	end(cpu);
	if (cpu->online)
		pmk_counters_clear_extras(&cpu->hw);
	cpu->hw.pmu.desc.held = cpu->hw.pmu.desc.stolen = 0;
	memset(&cpu->hw.periods, 0, sizeof(cpu->hw.periods));
}

void
pmk_cpus_release(void)
{
	pmk_cpus_call(&known, release, NULL);
	PMK_FOREACH_CPU(id, &known) {
		pmk_table_release(pmk_cpus[id]->own.table);
		pmk_cpus[id]->own.table = NULL;
	}
	pmk_objects_drop();
	unreserve();
	pmk_acquired = false;
}
