/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * AMD's instruction-based sampling.  There is a fetch for each instruction, and
 * whatever is tagged is done at once.  Nothing is random.
 */

#include <stddef.h>

#include "state.h"

enum {
	FETCH_CONTROL,
	FETCH_ADDRESS,
	FETCH_PHYSICAL,
	OP_CONTROL,
	OP_ADDRESS,
	OP_DATA_1,
	OP_DATA_2,
	OP_DATA_3,
	DATA_ADDRESS,
	DATA_PHYSICAL,
	CONTROL,
	BRANCH_TARGET
};

enum {
	FETCH,
	OP
};

static const struct {
	int control;
	uint64_t enable, valid, l3_filter;
} units[] = {
	[FETCH] = { FETCH_CONTROL, BIT(48), BIT(49), BIT(59) },
	[OP] = { OP_CONTROL, BIT(17), BIT(18), BIT(16) },
};

#define LEAST_OP_PERIOD 0x90
#define MISS_LATENCY UINT64_C(300)

/* The load, the store and the branch: data words 1 and 3. */
static const uint64_t ops[][2] = {
	{ 350 << 16,
	    BIT(0) | BIT(2) | BIT(3) | BIT(7) | BIT(17) | BIT(18) | BIT(20) |
		MISS_LATENCY << 32 },
	{ 12 << 16, BIT(1) | BIT(17) | BIT(18) },
	{ 20 << 16 | BIT(35) | BIT(36) | BIT(37), 0 },
};

/* Family 10h's revision B has no leaf for these. */
uint32_t
ibs_abilities(const struct core *core)
{
	const struct family *family = &core->family;

	if (!has(core, IBS))
		return (0);
	if (family->family == 0x10)
		return (family->model < 4 ? 0 : 0x1f);
	if (!has(core, PERFMON_V2))
		return (0x1ff);
	return (family->family == 0x19 ? 0x9ff : 0x19ff);
}

static uint64_t
given(const struct core *core, int ability, uint64_t bits)
{
	return (ibs_abilities(core) >> ability & 1 ? bits : 0);
}

uint64_t *
ibs_register(struct core *core, int index, uint64_t *valid)
{
	*valid = 0;
	if (index == FETCH_CONTROL)
		*valid = BITS(59) | given(core, 11, BITS(3) << 59);
	else if (index == OP_CONTROL)
		*valid = BITS(16) | BIT(17) | BIT(18) |
		    given(core, 3, BITS(20) << 32) | given(core, 4, BIT(19)) |
		    given(core, 6, BITS(7) << 20 | BITS(7) << 52) |
		    given(core, 11, BIT(16)) | given(core, 12, BITS(5) << 59);
	else if (index == CONTROL)
		core->ibs[CONTROL] = BIT(8) | PMU_IBS_SLOT;
	else if (index == BRANCH_TARGET && given(core, 5, 1) == 0)
		return (NULL);
	return (&core->ibs[index]);
}

static uint64_t
period_in(int unit, uint64_t control)
{
	return ((control & 0xffff) << 4 |
	    (unit == OP ? control & BITS(7) << 20 : 0));
}

static void
show_count(struct core *core, int unit)
{
	uint64_t *control = &core->ibs[units[unit].control];
	uint64_t count = core->ibs_counts[unit];

	if (unit == FETCH)
		*control = (*control & ~(BITS(16) << 16)) | count >> 4 << 16;
	else
		*control = (*control & ~(BITS(27) << 32)) |
		    given(core, 3, count << 32);
}

void
ibs_write(struct pmu *pmu, int cpu, int index, uint64_t value)
{
	struct core *core = &pmu->core[cpu];
	int unit = index == OP_CONTROL, family = core->family.family;
	uint64_t old = core->ibs[index], enable = units[unit].enable;

	core->ibs[index] = value;
	if (index != units[unit].control)
		return;
	if (unit == OP && family == 0x10 && (old & ~value & enable) != 0 &&
	    period_in(unit, old) != 0)
		pmu_misuse(pmu, cpu, "IBS was stopped in one step", unit);
	if (unit == OP && (value & enable) != 0 &&
	    period_in(unit, value) - 1 < LEAST_OP_PERIOD - 1)
		pmu_misuse(pmu, cpu, "the period of IBS is too short", unit);
	if (unit == OP)
		core->ibs_counts[OP] = value >> 32 & BITS(27);
	else if (family < 0x16 || family > 0x18 || (old & enable) == 0)
		core->ibs_counts[FETCH] = (value >> 16 & 0xffff) << 4;
	show_count(core, unit);
}

/* How much a step adds to a unit's count. */
static uint64_t
gain(const struct core *core, int unit, const uint64_t *step)
{
	uint64_t control = core->ibs[units[unit].control];

	if ((control & (units[unit].enable | units[unit].valid)) !=
		units[unit].enable ||
	    period_in(unit, control) == 0)
		return (0);
	if (unit == FETCH)
		return (step[PMU_INSTRUCTIONS]);
	return (step[(control & BIT(19)) != 0 ? PMU_UOPS : PMU_CYCLES]);
}

/* These return whether the unit's filters let the sample through. */
static bool
tag_fetch(struct core *core, uint64_t address, uint64_t nth)
{
	bool miss = nth % 2 == 0;

	if (!miss && (core->ibs[FETCH_CONTROL] & units[FETCH].l3_filter) != 0)
		return (false);
	core->ibs[FETCH_ADDRESS] = address;
	core->ibs[FETCH_PHYSICAL] = 0x5000;
	core->ibs[FETCH_CONTROL] |= BIT(50) | BIT(52) |
	    (miss ? MISS_LATENCY << 32 | BIT(51) | BIT(55) | BIT(58) |
			given(core, 11, BIT(61)) :
		    UINT64_C(4) << 32);
	return (true);
}

static bool
tag_op(struct core *core, uint64_t address, uint64_t nth)
{
	uint64_t control = core->ibs[OP_CONTROL];
	const uint64_t *data = ops[nth % 3];

	if ((control & units[OP].l3_filter) != 0 && data != ops[0])
		return (false);
	if ((control & BIT(63)) != 0 &&
	    (data[1] >> 32 & 0xffff) <= ((control >> 59 & 0xf) + 1) * 128)
		return (false);
	core->ibs[OP_ADDRESS] = address;
	core->ibs[OP_DATA_1] = data[0];
	core->ibs[OP_DATA_2] = data == ops[0] ? 3 : 0; /* from memory */
	core->ibs[OP_DATA_3] = data[1];
	core->ibs[DATA_ADDRESS] = address + 0x1000;
	core->ibs[DATA_PHYSICAL] = 0x6000;
	core->ibs[BRANCH_TARGET] = address + 0x40;
	return (true);
}

void
ibs_run(struct core *core, enum pmu_ring ring, const uint64_t *step,
    uint64_t repeats)
{
	uint64_t address =
	    ring == PMU_USER ? PMU_IBS_USER_ADDRESS : PMU_IBS_KERNEL_ADDRESS;

	for (int unit = FETCH; unit <= OP; unit++) {
		uint64_t *control = &core->ibs[units[unit].control];
		uint64_t *count = &core->ibs_counts[unit],
			 period = period_in(unit, *control);

		if (gain(core, unit, step) == 0)
			continue;
		if ((*count += gain(core, unit, step) * repeats) >= period) {
			bool taken = (unit == OP ? tag_op : tag_fetch)(
			    core, address, core->ibs_tagged[unit]++);

			*count = taken ? period : 0;
			*control |= taken ? units[unit].valid : 0;
			core->interrupt |= taken;
		}
		show_count(core, unit);
	}
}

uint64_t
ibs_repeats_to_interrupt(const struct core *core, const uint64_t *step)
{
	uint64_t least = UINT64_MAX;

	for (int unit = FETCH; unit <= OP; unit++) {
		uint64_t period =
		    period_in(unit, core->ibs[units[unit].control]);
		uint64_t count = core->ibs_counts[unit],
			 each = gain(core, unit, step);
		uint64_t left = count < period ? period - count : 1;

		if (each != 0 && (left + each - 1) / each < least)
			least = (left + each - 1) / each;
	}
	return (least);
}

/* Families 16h to 18h keep a fetch count that is cleared as the unit stops. */
bool
ibs_is_programmed(const struct core *core)
{
	return ((core->ibs[FETCH_CONTROL] & ~(BITS(16) << 16)) != 0 ||
	    core->ibs[OP_CONTROL] != 0);
}
