/* SPDX-License-Identifier: BSD-2-Clause */

/* The model as QEMU loads it.  PMU_MODEL and PMU_CPUS describe it. */

#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/guest/backdoor.h"
#include "tests/guest/classify.h"
#include "tests/guest/qemu/bridge.h"

_Static_assert(PMU_SIGNALS <= BRIDGE_TALLIES, "each signal needs a tally");

/* Each CPU is a thread of QEMU's, and they share a package. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pmu *pmu;
static uint64_t truth[GUEST_CPUS][BRIDGE_BANKS * PMU_SIGNALS];
static uint64_t accesses[GUEST_CPUS];

/* No instruction raises more of any signal. */
static uint64_t heaviest[PMU_SIGNALS];

static void __attribute__((constructor)) load(void)
{
	const char *model = getenv("PMU_MODEL"), *cpus = getenv("PMU_CPUS");
	long count = cpus == NULL ? 0 : strtol(cpus, NULL, 10);

	if (count < 1 || count > GUEST_CPUS)
		errx(1, "the guest can have 1 to %d CPUs", GUEST_CPUS);
	if (model == NULL || (pmu = pmu_create(model, count)) == NULL)
		errx(1, "\"%s\" is not a PMU model; see tests/sim/model/pmu.h",
		    model == NULL ? "" : model);
	for (int signal = 0; signal < PMU_CYCLES; signal++)
		heaviest[signal] = 1;
	classify_derive(heaviest);
}

static int
bank_of(int cpl, bool nested, uint64_t pc)
{
	if (nested)
		return (BANK_NESTED);
	if (cpl == 0)
		return (BANK_KERNEL);
	return (pc - WORKLOAD_BASE < WORKLOAD_SIZE ? BANK_WORKLOAD : BANK_USER);
}

static enum pmu_ring
ring_of(int bank)
{
	if (bank == BANK_NESTED)
		return (PMU_GUEST);
	return (bank == BANK_KERNEL ? PMU_KERNEL : PMU_USER);
}

static int
bridge_sync(int cpu, struct bridge_tallies *tallies)
{
	int flags;

	pthread_mutex_lock(&lock);
	for (int bank = 0; bank < BRIDGE_BANKS; bank++) {
		uint64_t *amounts = tallies->tally[bank];

		if (amounts[PMU_INSTRUCTIONS] == 0)
			continue;
		classify_derive(amounts);
		pmu_run(pmu, cpu, ring_of(bank), amounts, 1);
		for (int signal = 0; signal < PMU_SIGNALS; signal++)
			truth[cpu][bank * PMU_SIGNALS + signal] +=
			    amounts[signal];
		memset(amounts, 0, sizeof(tallies->tally[bank]));
	}
	/* The banks share the way to an overflow, so each gets part of it. */
	for (int bank = 0; bank < BRIDGE_BANKS; bank++)
		tallies->limit[bank] = 1 +
		    pmu_repeats_to_interrupt(
			pmu, cpu, ring_of(bank), heaviest) /
			BRIDGE_BANKS;
	flags = pmu_take_interrupt(pmu, cpu) ? BRIDGE_PMI : 0;
	pthread_mutex_unlock(&lock);
	return (flags | (pmu_masks_lvt(pmu) ? BRIDGE_MASK : 0));
}

static void
bridge_reset(int cpu)
{
	pthread_mutex_lock(&lock);
	pmu_reset(pmu, cpu);
	pthread_mutex_unlock(&lock);
}

static bool
unlock_with(bool result)
{
	pthread_mutex_unlock(&lock);
	return (result);
}

static bool
bridge_rdmsr(int cpu, uint32_t msr, uint64_t *value)
{
	pthread_mutex_lock(&lock);
	accesses[cpu]++;
	return (unlock_with(pmu_rdmsr(pmu, cpu, msr, value)));
}

static bool
bridge_wrmsr(int cpu, uint32_t msr, uint64_t value)
{
	pthread_mutex_lock(&lock);
	accesses[cpu]++;
	return (unlock_with(pmu_wrmsr(pmu, cpu, msr, value)));
}

static bool
bridge_rdpmc(int cpu, uint32_t index, uint64_t *value)
{
	pthread_mutex_lock(&lock);
	accesses[cpu]++;
	return (unlock_with(pmu_rdpmc(pmu, cpu, index, value)));
}

static bool
open_backdoor(int cpu, enum backdoor door, uint32_t argument, uint64_t *value)
{
	const struct pmu_record *record = pmu_record(pmu);

	if (door == BACKDOOR_TRUTH && argument < BRIDGE_BANKS * PMU_SIGNALS)
		*value = truth[cpu][argument];
	else if (door == BACKDOOR_EVENT_BITS)
		*value = pmu_event_bits(pmu, cpu, argument);
	else if (door == BACKDOOR_SELECT_MSR)
		*value = pmu_select_msr(pmu, cpu, (uint8_t)argument);
	else if (door == BACKDOOR_PEEK)
		return (pmu_peek(pmu, cpu, argument, value));
	else if (door == BACKDOOR_POKE)
		return (pmu_poke(pmu, cpu, argument, *value));
	else if (door == BACKDOOR_RAISE)
		return (pmu_raise(pmu, *value, argument % PMU_SIGNALS,
		    argument / PMU_SIGNALS));
	else if (door == BACKDOOR_PROGRAMMED)
		*value = pmu_is_programmed(pmu, cpu);
	else if (door == BACKDOOR_WRITES)
		pmu_set_writes(pmu, argument);
	else if (door == BACKDOOR_ACCESSES)
		*value = accesses[cpu];
	else if (door == BACKDOOR_FAULTS)
		*value = record->faults;
	else if (door == BACKDOOR_MISUSES)
		*value = record->misuses;
	else if (door == BACKDOOR_COMPLAINT &&
	    argument <= sizeof(record->last) - sizeof(*value))
		memcpy(value, record->last + argument, sizeof(*value));
	else
		return (false);
	return (true);
}

static void
bridge_cpuid(int cpu, const uint32_t in[4], uint32_t out[4])
{
	uint64_t value = (uint64_t)in[3] << 32 | in[1];

	if (in[0] >> 8 != BACKDOOR_TRUTH >> 8) {
		pmu_cpuid(pmu, cpu, in[0], in[2], out);
		return;
	}
	pthread_mutex_lock(&lock);
	out[0] = unlock_with(open_backdoor(cpu, in[0], in[2], &value));
	out[1] = value;
	out[3] = value >> 32;
}

const struct bridge pmu_bridge = {
	.bank = bank_of,
	.classify = classify,
	.sync = bridge_sync,
	.reset = bridge_reset,
	.owns = pmu_owns,
	.rdmsr = bridge_rdmsr,
	.wrmsr = bridge_wrmsr,
	.rdpmc = bridge_rdpmc,
	.cpuid = bridge_cpuid,
};
