/* SPDX-License-Identifier: BSD-2-Clause */

/* What reading and writing a register does. */

#include <inttypes.h>
#include <stdio.h>

#include "registers.h"

static uint64_t
counters_in_use(const struct core *core)
{
	uint64_t bits = 0;

	for (int n = 0; n < core->family.counters; n++)
		if (core->select[n] & 0xff)
			bits |= BIT(n);
	for (int n = 0; n < core->family.fixed; n++)
		if (core->fixed_control >> 4 * n & (FIXED_KERNEL | FIXED_USER))
			bits |= GLOBAL_FIXED(n);
	return (bits);
}

bool
pmu_peek(struct pmu *pmu, int cpu, uint32_t msr, uint64_t *value)
{
	const struct core *core = &pmu->core[cpu];
	struct cell cell = pmu_find(pmu, cpu, msr);

	*value = 0;
	if (cell.storage != NULL)
		*value = *cell.storage;
	else if (cell.kind == STATUS)
		*value = core->status;
	else if (cell.kind == IN_USE)
		*value = counters_in_use(core);
	else if (cell.kind == SLOT_METRICS)
		*value = core->metrics;
	else if (cell.kind == CAPABILITIES)
		*value = (has(core, FULL_WIDTH) ? BIT(13) : 0) |
		    (has(core, METRICS) && !has(core, HYBRID) ? BIT(15) : 0);
	return (cell.kind != ABSENT);
}

/* Each byte is a share of the slots counter, which software restores first. */
static void
restore_metrics(struct core *core, uint64_t value)
{
	core->metrics = value;
	for (int i = 0; i < 8; i++)
		core->slots[i] = core->fixed[3] * (value >> 8 * i & 0xff) / 255;
}

static void
store(struct core *core, const struct cell *cell, uint64_t value)
{
	if (cell->kind == NARROW_COUNTER)
		value = (uint64_t)(int32_t)value;
	if (cell->kind == COUNTER || cell->kind == NARROW_COUNTER) {
		value &= BITS(core->family.width);
		core->loaded |= BIT(cell->index);
	}
	if (cell->storage != NULL)
		*cell->storage = value;
	else if (cell->kind == STATUS_CLEAR)
		core->status &= ~value;
	else if (cell->kind == STATUS_SET)
		core->status |= value;
	else if (cell->kind == SLOT_METRICS)
		restore_metrics(core, value);
}

bool
pmu_poke(struct pmu *pmu, int cpu, uint32_t msr, uint64_t value)
{
	struct core *core = &pmu->core[cpu];
	struct cell cell = pmu_find(pmu, cpu, msr);

	store(core, &cell, value);
	if (cell.kind == SELECT) {
		core->held &= ~BIT(cell.index);
		if (value & SELECT_ENABLE)
			core->held |= BIT(cell.index);
	}
	return (cell.kind != ABSENT);
}

static bool
fault(struct pmu *pmu, int cpu, const char *access, uint32_t address,
    uint64_t value)
{
	pmu->record.faults++;
	snprintf(pmu->record.last, sizeof(pmu->record.last),
	    "CPU %d: %s %#x (%#" PRIx64 ") faulted", cpu, access, address,
	    value);
	return (false);
}

bool
pmu_rdmsr(struct pmu *pmu, int cpu, uint32_t msr, uint64_t *value)
{
	return (
	    pmu_peek(pmu, cpu, msr, value) || fault(pmu, cpu, "rdmsr", msr, 0));
}

/* The counters that a write would disturb, in global-enable layout. */
static uint64_t
disturbed(const struct cell *cell, uint64_t value)
{
	uint64_t counters = 0;

	if (cell->kind == SELECT || cell->kind == COUNTER ||
	    cell->kind == NARROW_COUNTER)
		return (BIT(cell->index));
	if (cell->kind == FIXED)
		return (GLOBAL_FIXED(cell->index));
	for (int n = 0; cell->kind == FIXED_CONTROL && n < FIXED_MAX; n++)
		if ((*cell->storage ^ value) >> 4 * n & 0xf)
			counters |= GLOBAL_FIXED(n);
	return (counters);
}

bool
pmu_wrmsr(struct pmu *pmu, int cpu, uint32_t msr, uint64_t value)
{
	struct core *core = &pmu->core[cpu];
	struct cell cell = pmu_find(pmu, cpu, msr);
	uint64_t trampled;

	if (cell.kind == ABSENT || cell.kind == STATUS || cell.kind == IN_USE ||
	    cell.kind == CAPABILITIES || (value & ~cell.valid) != 0)
		return (fault(pmu, cpu, "wrmsr", msr, value));
	if (pmu->writes != PMU_WRITES_WORK)
		return (pmu->writes == PMU_WRITES_DROPPED);
	if ((trampled = disturbed(&cell, value) & core->held) != 0)
		pmu_misuse(pmu, cpu, "written while another agent holds it",
		    __builtin_ctzll(trampled));
	if (cell.kind == IBS_REGISTER)
		ibs_write(pmu, cpu, cell.index, value);
	else
		store(core, &cell, value);
	return (true);
}

bool
pmu_rdpmc(struct pmu *pmu, int cpu, uint32_t index, uint64_t *value)
{
	const struct core *core = &pmu->core[cpu];

	if (index < (uint32_t)core->family.counters)
		*value = core->counter[index];
	else if (index - 0x40000000 < (uint32_t)core->family.fixed)
		*value = core->fixed[index - 0x40000000];
	else if (index == 0x20000000 && has(core, METRICS))
		*value = core->metrics;
	else if (index - 6 < 4 && has(core, NB_OWN))
		*value = pmu->package.counter[index - 6];
	else
		return (fault(pmu, cpu, "rdpmc", index, 0));
	return (true);
}
