/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * Acquires and releases the PMU of every CPU, and follows CPUs as they go
 * online and offline.
 */

#include "core.h"

static struct pmk_cpus known;

/* A CPU whose counters fail their test still keeps time, but counts nothing. */
static int
begin(struct pmk_cpu *cpu)
{
	int error = 0;

	if ((cpu->yielded = pmk_has_yielded()))
		cpu->hw.dirty_extras = 0; /* they are the profiler's now */
	else if ((error = pmk_counters_take(&cpu->hw)) != 0)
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

/* Checks the argument of PMK_ACQUIRE or PMK_CHECK against this kernel. */
static int
admit(uint32_t number, enum pmk_watch *watch)
{
	if ((number & ~PMK_GIVE_WAY) != PMK_VERSION)
		return (EPROTO);
	if (pmk_acquired)
		return (EALREADY);
	*watch = pmk_os_watch();
	if ((number & PMK_GIVE_WAY) != 0 && *watch != PMK_CAN_YIELD)
		return (EOPNOTSUPP);
	/* From version 6 on, Linux's perf takes no notice of a reservation. */
	PMK_FOREACH_CPU(id, &known)
		if (*watch == PMK_BLIND &&
		    pmk_cpus[id]->hw.pmu.desc.version >= 6)
			return (EOPNOTSUPP);
	return (*watch != PMK_BLIND && pmk_os_profiling() ? EBUSY : 0);
}

static int
reserve(enum pmk_watch watch, bool give_way)
{
	struct pmk_layout msrs = { 0 };
	uint32_t counters = 0;

	PMK_FOREACH_CPU(id, &known) {
		counters |= pmk_cpus[id]->hw.pmu.desc.counters;
		msrs = pmk_cpus[id]->hw.pmu.legacy;
	}
	return (pmk_reserve(&msrs, counters & PMK_GENERAL, watch, give_way));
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
	bool give_way = (argument->number & PMK_GIVE_WAY) != 0;
	enum pmk_watch watch;
	int error;

	if ((error = admit(argument->number, &watch)) != 0 ||
	    (error = reserve(watch, give_way)) != 0)
		return (error);
	pmk_acquired = true;
	pmk_uncore_held = false;
	pmk_cpus_visit(&pmk_online, acquire, &error);
	if (pmk_has_yielded())
		error = EBUSY;
	if (error != 0)
		pmk_cpus_release();
	return (error);
}

/*
 * Only a CPU itself can program its counters.  So a profiler that has not begun
 * cannot meet this test, which runs with interrupts off.
 */
static void
try_out(struct pmk_cpu *cpu, void *result)
{
	int error = pmk_os_profiling() ? EBUSY : pmk_counters_take(&cpu->hw);

	if (error == 0)
		pmk_counters_give(&cpu->hw);
	else
		__atomic_store_n((int *)result, error, __ATOMIC_RELAXED);
}

static void
look(struct pmk_cpu *cpu, void *unused __attribute__((unused)))
{
	pmk_counters_find_held(&cpu->hw);
}

int
pmk_do_check(union pmk_argument *argument)
{
	enum pmk_watch watch;
	int error = admit(argument->number, &watch);

	if (error == 0)
		pmk_cpus_visit(
		    &pmk_online, watch != PMK_BLIND ? try_out : look, &error);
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
	pmk_unreserve();
	pmk_acquired = false;
}
