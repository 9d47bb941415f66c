/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* The machine's CPUs: their coming and going, and acquiring them. */

#include "core.h"

struct pmk_cpu *pmk_cpus[PMK_CPUS_MAX];
bool pmk_acquired;

static struct pmk_cpus known, online;
static uint64_t changes;
static uint32_t reserved; /* general counters */
static struct pmk_layout reserved_at;

int
pmk_set_next(const struct pmk_cpus *set, int from)
{
	uint64_t below = PMK_ONES(from % 64);

	for (int i = from / 64; i < PMK_CPUS_MAX / 64; i++, below = 0)
		if ((set->bits[i] & ~below) != 0)
			return (
			    i * 64 + __builtin_ctzll(set->bits[i] & ~below));
	return (-1);
}

struct pmk_cpu *
pmk_cpu_find(uint64_t id)
{
	return (id < PMK_CPUS_MAX ? pmk_cpus[id] : NULL);
}

struct pmk_cpu *
pmk_this_cpu(void)
{
	unsigned id = pmk_os_cpu();

	return (id < PMK_CPUS_MAX ? pmk_cpus[id] : NULL);
}

void
pmk_cpus_changed(void)
{
	__atomic_add_fetch(&changes, 1, __ATOMIC_RELEASE);
	pmk_os_wake();
}

int
pmk_cpus_check(const struct pmk_cpus *set, size_t *count)
{
	*count = 0;
	PMK_FOREACH_CPU(id, set) {
		if (pmk_cpus[id] == NULL)
			return (ENXIO);
		pmk_cpus[id]->rank = (*count)++;
	}
	return (*count == 0 ? EINVAL : 0);
}

struct errand {
	pmk_cpu_fn *function;
	void *argument;
};

static void
run_errand(void *argument)
{
	const struct errand *errand = argument;
	struct pmk_cpu *cpu = pmk_this_cpu();

	if (cpu == NULL || !cpu->online)
		return;
	pmk_cpu_enter(cpu);
	errand->function(cpu, errand->argument);
	pmk_cpu_leave(cpu);
}

void
pmk_cpus_call(const struct pmk_cpus *set, pmk_cpu_fn *function, void *argument)
{
	bool any = false;

	PMK_FOREACH_CPU(id, set) {
		if (pmk_set_has(&online, id))
			any = true;
		else if (pmk_cpus[id] != NULL)
			function(pmk_cpus[id], argument);
	}
	if (any)
		pmk_os_call(
		    set, run_errand, &(struct errand){ function, argument });
}

void
pmk_cpus_visit(const struct pmk_cpus *set, pmk_cpu_fn *function, void *argument)
{
	pmk_os_visit(set, run_errand, &(struct errand){ function, argument });
}

/* A CPU whose counters fail the proof still keeps time, and counts nothing. */
static int
begin(struct pmk_cpu *cpu)
{
	int error = pmk_bank_take(&cpu->bank);

	if (error != 0)
		cpu->bank.pmu.is.held = cpu->bank.pmu.is.counters;
	cpu->live = true;
	pmk_seat_settle(cpu, NULL);
	return (error);
}

static void
end(struct pmk_cpu *cpu)
{
	if (!cpu->live)
		return;
	cpu->live = false;
	pmk_seat_empty(cpu);
	pmk_bank_give(&cpu->bank);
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
	error = pmk_pmu_detect(&cpu->bank.pmu);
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
		pmk_set_add(&online, cpu->id);
		if (pmk_acquired)
			begin(cpu);
	} else {
		end(cpu);
		pmk_set_remove(&online, cpu->id);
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
	memset(&online, 0, sizeof(online));
}

int
pmk_do_info(union pmk_argument *argument)
{
	argument->info.version = PMK_VERSION;
	argument->info.acquired = pmk_acquired;
	argument->info.changes = __atomic_load_n(&changes, __ATOMIC_ACQUIRE);
	argument->info.online = online;
	return (0);
}

static void
unreserve(void)
{
	PMK_FOREACH(i, reserved)
		pmk_os_unreserve(pmk_pmu_select_msr(&reserved_at, i),
		    pmk_pmu_counter_msr(&reserved_at, i));
	reserved = 0;
}

static int
reserve(void)
{
	uint32_t counters = 0;

	PMK_FOREACH_CPU(id, &known) {
		counters |= pmk_cpus[id]->bank.pmu.is.counters;
		reserved_at = pmk_cpus[id]->bank.pmu.oldest;
	}
	PMK_FOREACH(i, counters & PMK_GENERAL) {
		if (!pmk_os_reserve(pmk_pmu_select_msr(&reserved_at, i),
			pmk_pmu_counter_msr(&reserved_at, i))) {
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
	pmk_cpus_visit(&online, acquire, &error);
	if (error != 0)
		pmk_cpus_release();
	return (error);
}

static void
release(struct pmk_cpu *cpu, void *unused __attribute__((unused)))
{
	end(cpu);
	if (cpu->online)
		pmk_bank_clear_extras(&cpu->bank);
	cpu->bank.pmu.is.held = cpu->bank.pmu.is.stolen = 0;
	memset(&cpu->bank.phases, 0, sizeof(cpu->bank.phases));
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
