/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Runs batches of raw MSR accesses, and lists the MSRs that they may touch. */

#include "core.h"

#define ALL (~0ULL)
#define MISC_ENABLE_PMU (PMK_BIT(7) | PMK_BIT(11) | PMK_BIT(12))
#define UNCORE_CONTROL 0x391

bool pmk_uncore_held;

static const struct {
	uint32_t msr, needs;
	uint64_t readable;
} info_msrs[] = {
	{ 0x1a0, PMK_HAS_MISC_ENABLE, MISC_ENABLE_PMU },
	{ PMK_MSR_CAPABILITIES, PMK_HAS_CAPABILITIES, ALL },
	{ 0x392, PMK_HAS_IN_USE, ALL },
};

/*
 * The uncore's registers, in the order of clearing.  No interrupt bit is
 * writable.
 */
static const struct {
	uint32_t msr, count;
	uint64_t writable;
} uncore[] = {
	{ UNCORE_CONTROL, 1, 0x1000000ff },
	{ 0x395, 1, 0x1 },	  /* fixed control */
	{ 0x3c0, 8, 0xffc4ffff }, /* selects */
	{ 0x394, 1, PMK_ONES(48) },
	{ 0x3b0, 8, PMK_ONES(48) },
};

/* Returns the address of the uncore's nth register, or 0 past the last. */
static uint32_t
uncore_msr(unsigned number, uint64_t *writable)
{
	for (size_t i = 0; i < PMK_NITEMS(uncore); number -= uncore[i++].count)
		if (number < uncore[i].count) {
			*writable = uncore[i].writable;
			return (uncore[i].msr + number);
		}
	return (0);
}

bool
pmk_uncore_running(const struct pmk_cpu *cpu)
{
	uint64_t control;

	return ((cpu->hw.pmu.has & PMK_HAS_UNCORE) != 0 &&
	    pmk_os_try_rdmsr(UNCORE_CONTROL, &control) &&
	    (control & uncore[0].writable) != 0);
}

void
pmk_uncore_clear(struct pmk_cpu *cpu)
{
	uint64_t writable;

	PMK_FOREACH(i, cpu->dirty_uncore)
		pmk_os_wrmsr(uncore_msr(i, &writable), 0);
	cpu->dirty_uncore = 0;
}

static bool
is_counter_msr(const struct pmk_layout *msrs, unsigned i, uint32_t msr)
{
	return ((i < PMK_FIXED && msr == pmk_pmu_select_msr(msrs, i)) ||
	    msr == pmk_pmu_counter_msr(msrs, i));
}

/* Returns the number of an uncore register, or -1 if the MSR is not one. */
static int
find_uncore(const struct pmk_pmu *pmu, uint32_t msr, uint64_t *writable)
{
	if ((pmu->has & PMK_HAS_UNCORE) != 0)
		for (int i = 0; uncore_msr(i, writable) != 0; i++)
			if (uncore_msr(i, writable) == msr)
				return (i);
	return (-1);
}

/* Returns the bits of an MSR that a batch may read, which may be none. */
static uint64_t
readable_bits(const struct pmk_pmu *pmu, uint32_t msr)
{
	uint64_t writable;

	PMK_FOREACH(i, pmu->desc.counters)
		if (is_counter_msr(&pmu->msrs, i, msr) ||
		    (i < 8 && is_counter_msr(&pmu->legacy, i, msr)))
			return (ALL);
	for (int i = 0; i < PMK_EXTRAS; i++)
		if (msr == pmk_extra_msrs[i] && pmu->desc.extra_bits[i] != 0)
			return (ALL);
	if (find_uncore(pmu, msr, &writable) >= 0 ||
	    (pmu->msrs.control != 0 &&
		(msr == pmu->msrs.control || msr == pmu->msrs.status)) ||
	    (pmu->msrs.fixed != 0 && msr == PMK_MSR_FIXED_CONTROL))
		return (ALL);
	for (size_t i = 0; i < PMK_NITEMS(info_msrs); i++)
		if (msr == info_msrs[i].msr &&
		    (pmu->has & info_msrs[i].needs) != 0)
			return (info_msrs[i].readable);
	return (0);
}

static int
check(const struct pmk_pmu *pmu, const struct pmk_op *op)
{
	uint64_t writable;

	if (op->op == PMK_OP_READ)
		return (readable_bits(pmu, op->address) == 0 ? EACCES : 0);
	if (op->op != PMK_OP_WRITE)
		return (EINVAL);
	if (find_uncore(pmu, op->address, &writable) < 0)
		return (EACCES);
	if ((op->value & ~writable) != 0)
		return (EINVAL);
	if (!pmk_acquired)
		return (EPERM);
	return (pmk_uncore_held ? EBUSY : 0);
}

struct job {
	uint32_t nops;
	struct pmk_op ops[PMK_OPS_MAX];
	struct pmk_result results[PMK_OPS_MAX];
};

static void
run(struct pmk_cpu *cpu, void *argument)
{
	const struct pmk_pmu *pmu = &cpu->hw.pmu;
	struct job *job = argument;

	for (uint32_t i = 0; i < job->nops; i++) {
		uint32_t msr = job->ops[i].address;
		bool write = job->ops[i].op == PMK_OP_WRITE;
		uint64_t value = job->ops[i].value;

		if (write && cpu->yielded)
			continue;
		if (!(write ? pmk_os_try_wrmsr(msr, value) :
			      pmk_os_try_rdmsr(msr, &value)))
			job->results[i].faulted = 1;
		else if (write)
			cpu->dirty_uncore |=
			    PMK_BIT(find_uncore(pmu, msr, &value));
		else
			job->results[i].value = value & readable_bits(pmu, msr);
	}
}

int
pmk_do_batch(union pmk_argument *argument)
{
	const struct pmk_batch *request = &argument->batch;
	const struct pmk_cpu *cpu = pmk_cpu_find(request->cpu);
	size_t size = request->nops * sizeof(struct pmk_result);
	struct pmk_cpus set = { { 0 } };
	struct job *job;
	int error;

	if (request->nops == 0 || request->nops > PMK_OPS_MAX)
		return (EINVAL);
	if (cpu == NULL || !cpu->online)
		return (ENXIO);
	if ((job = pmk_os_alloc(sizeof(*job))) == NULL)
		return (ENOMEM);
	job->nops = request->nops;
	error = pmk_os_copyin(
	    job->ops, request->ops, job->nops * sizeof(job->ops[0]));
	for (uint32_t i = 0; error == 0 && i < job->nops; i++)
		error = check(&cpu->hw.pmu, &job->ops[i]);
	/* The first copy finds a bad pointer before any register is written. */
	if (error == 0)
		error = pmk_os_copyout(request->results, job->results, size);
	if (error == 0) {
		pmk_set_add(&set, cpu->id);
		pmk_cpus_visit(&set, run, job);
		error = pmk_os_copyout(request->results, job->results, size);
	}
	pmk_os_free(job);
	return (error);
}
