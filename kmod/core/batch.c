/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Batches of raw register accesses, and the list of what they may touch. */

#include "core.h"

#define ALL (~0ULL)
#define MISC_ENABLE_PMU (PMK_BIT(7) | PMK_BIT(11) | PMK_BIT(12))
#define UNCORE_CONTROL 0x391

bool pmk_uncore_held;

/* What may be done with one MSR on one CPU. */
struct rule {
	uint64_t readable;
	uint64_t writable; /* 0 if it is read-only */
	uint32_t counter;  /* a bit for the counter, */
	uint32_t extra;	   /* extra register */
	uint32_t uncore;   /* or uncore register that it belongs to */
};

static const struct {
	uint32_t msr, needs;
	uint64_t readable;
} informers[] = {
	{ 0x1a0, PMK_HAS_MISC_ENABLE, MISC_ENABLE_PMU },
	{ PMK_MSR_CAPABILITIES, PMK_HAS_CAPABILITIES, ALL },
	{ 0x392, PMK_HAS_IN_USE, ALL },
};

/* In the order for clearing.  Nothing here may raise an interrupt. */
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

/* The uncore's registers by number, and 0 past the last. */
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

	return ((cpu->bank.pmu.has & PMK_HAS_UNCORE) != 0 &&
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

static uint64_t
counter_bits(const struct pmk_pmu *pmu, const struct pmk_layout *at, unsigned i,
    uint32_t msr)
{
	if (i < PMK_FIXED && msr == pmk_pmu_select_msr(at, i))
		return (pmk_pmu_select_bits(pmu, i) & ~PMK_SEL_RUN);
	if (msr == pmk_pmu_counter_msr(at, i))
		return (PMK_ONES(
		    i < PMK_FIXED ? pmu->is.width : pmu->is.fixed_width));
	return (0);
}

/* Nothing is readable if the MSR is not on the list. */
static struct rule
rule_for(const struct pmk_pmu *pmu, uint32_t msr)
{
	uint64_t bits;

	PMK_FOREACH(i, pmu->is.counters)
		if ((bits = counter_bits(pmu, &pmu->at, i, msr)) != 0 ||
		    (i < 8 &&
			(bits = counter_bits(pmu, &pmu->oldest, i, msr)) != 0))
			return ((struct rule){ ALL, bits, PMK_BIT(i), 0, 0 });
	for (int i = 0; i < PMK_EXTRAS; i++)
		if (msr == pmk_extra_msrs[i] &&
		    (bits = pmu->is.extra_bits[i]) != 0)
			return ((struct rule){ ALL, bits, 0, PMK_BIT(i), 0 });
	if ((pmu->has & PMK_HAS_UNCORE) != 0)
		for (uint32_t i = 0, at; (at = uncore_msr(i, &bits)) != 0; i++)
			if (msr == at)
				return ((struct rule){
				    ALL, bits, 0, 0, PMK_BIT(i) });
	if ((pmu->at.control != 0 &&
		(msr == pmu->at.control || msr == pmu->at.status)) ||
	    (pmu->at.fixed != 0 && msr == PMK_MSR_FIXED_CONTROL))
		return ((struct rule){ .readable = ALL });
	for (size_t i = 0; i < PMK_NITEMS(informers); i++)
		if (msr == informers[i].msr &&
		    (pmu->has & informers[i].needs) != 0)
			return (
			    (struct rule){ .readable = informers[i].readable });
	return ((struct rule){ .readable = 0 });
}

static int
check(const struct pmk_cpu *cpu, const struct pmk_op *op)
{
	struct rule rule = rule_for(&cpu->bank.pmu, op->address);

	if (!cpu->online)
		return (ENXIO);
	if (op->op == PMK_OP_CPUID)
		return (op->value >> 32 != 0 ? EINVAL : 0);
	if (op->op == PMK_OP_READ)
		return (rule.readable == 0 ? EACCES : 0);
	if (op->op != PMK_OP_WRITE)
		return (EINVAL);
	if (rule.writable == 0)
		return (EACCES);
	if ((op->value & ~rule.writable) != 0)
		return (EINVAL);
	if (!pmk_acquired)
		return (EPERM);
	if (rule.uncore != 0)
		return (pmk_uncore_held ? EBUSY : 0);
	if (pmk_ntables != 0 || (rule.counter & ~cpu->bank.usable) != 0)
		return (EBUSY);
	return (0);
}

struct job {
	struct pmk_op *ops;
	struct pmk_result *results;
	uint32_t nops;
	bool proving; /* it writes to a core register */
};

static bool
perform(struct pmk_cpu *cpu, const struct pmk_op *op, struct pmk_result *result)
{
	struct rule rule = rule_for(&cpu->bank.pmu, op->address);

	if (op->op == PMK_OP_CPUID)
		pmk_os_cpuid(op->address, op->value, result->regs);
	else if (op->op == PMK_OP_READ) {
		if (!pmk_os_try_rdmsr(op->address, &result->value))
			return (false);
		result->value &= rule.readable;
	} else {
		if ((rule.counter & ~cpu->bank.usable) != 0 ||
		    !pmk_os_try_wrmsr(op->address, op->value))
			return (false);
		cpu->bank.dirty_extras |= rule.extra;
		cpu->dirty_uncore |= rule.uncore;
	}
	return (true);
}

static void
run(struct pmk_cpu *cpu, void *argument)
{
	const struct job *job = argument;
	struct pmk_result *results =
	    job->results + (size_t)cpu->rank * job->nops;

	if (job->proving)
		pmk_seat_audit(cpu, NULL);
	for (uint32_t i = 0; i < job->nops; i++)
		if (!perform(cpu, &job->ops[i], &results[i]))
			results[i] = (struct pmk_result){ .faulted = 1 };
	if (job->proving) {
		pmk_bank_tidy(&cpu->bank);
		pmk_bank_clear_extras(&cpu->bank);
	}
}

static int
check_and_run(const struct pmk_batch *request, struct job *job, size_t size)
{
	int error = pmk_os_copyin(
	    job->ops, request->ops, job->nops * sizeof(*job->ops));

	PMK_FOREACH_CPU(id, &request->cpus)
		for (uint32_t i = 0; error == 0 && i < job->nops; i++) {
			const struct pmk_op *op = &job->ops[i];

			error = check(pmk_cpus[id], op);
			job->proving |= op->op == PMK_OP_WRITE &&
			    rule_for(&pmk_cpus[id]->bank.pmu, op->address)
				    .uncore == 0;
		}
	/* A bad pointer must come to light before anything is written. */
	if (error != 0 ||
	    (error = pmk_os_copyout(request->results, job->results, size)) != 0)
		return (error);
	pmk_cpus_visit(&request->cpus, run, job);
	return (pmk_os_copyout(request->results, job->results, size));
}

int
pmk_do_batch(union pmk_argument *argument)
{
	const struct pmk_batch *request = &argument->batch;
	struct job job = { .nops = request->nops };
	size_t count, size;
	int error;

	if (job.nops == 0 || job.nops > PMK_OPS_MAX || request->unused != 0)
		return (EINVAL);
	if ((error = pmk_cpus_check(&request->cpus, &count)) != 0)
		return (error);
	size = count * job.nops * sizeof(*job.results);
	job.ops = pmk_os_alloc(job.nops * sizeof(*job.ops));
	job.results = pmk_os_alloc(size);
	error = job.ops == NULL || job.results == NULL ?
	    ENOMEM :
	    check_and_run(request, &job, size);
	pmk_os_free(job.ops);
	pmk_os_free(job.results);
	return (error);
}
