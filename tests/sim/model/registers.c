/* SPDX-License-Identifier: BSD-2-Clause */

/* Which registers exist, and which bits may be written to them. */

#include <stddef.h>

#include "registers.h"

/* Where a counter has two addresses, the preferred one comes first. */
static const struct range {
	uint32_t base, stride, count;
	unsigned int traits;
	enum kind kind;
} ranges[] = {
	{ 0x1901, 4, GENERAL_MAX, V6, SELECT },
	{ 0x1900, 4, GENERAL_MAX, V6, COUNTER },
	{ 0x1980, 4, FIXED_MAX, V6, FIXED },
	{ 0x186, 1, GENERAL_MAX, INTEL, SELECT },
	{ 0x4c1, 1, GENERAL_MAX, V2 | FULL_WIDTH, COUNTER },
	{ 0xc1, 1, GENERAL_MAX, INTEL, NARROW_COUNTER },
	{ 0x309, 1, FIXED_MAX, V2, FIXED },
	{ 0x38d, 1, 1, V2, FIXED_CONTROL },
	{ 0x38e, 1, 1, V2, STATUS },
	{ 0x38f, 1, 1, V2, ENABLE },
	{ 0x390, 1, 1, V2, STATUS_CLEAR },
	{ 0x391, 1, 1, V4, STATUS_SET },
	{ 0x392, 1, 1, V4, IN_USE },
	{ 0x345, 1, 1, V2, CAPABILITIES },
	{ 0x329, 1, 1, METRICS, SLOT_METRICS },
	{ 0x1a6, 1, 2, INTEL, EXTRA },
	{ 0x3f6, 1, 2, INTEL, EXTRA },
	{ 0x10f, 1, 1, FORCE_ABORT, ABORT_CONTROL },
	{ 0x1a0, 1, 1, INTEL, MISC_ENABLE },
	{ 0x3c0, 1, 8, UNCORE, PACKAGE_SELECT },
	{ 0x3b0, 1, 8, UNCORE, PACKAGE_COUNTER },
	{ 0x391, 1, 1, UNCORE, PACKAGE_ENABLE },
	{ 0x394, 1, 1, UNCORE, PACKAGE_CLOCK },
	{ 0x395, 1, 1, UNCORE, PACKAGE_CLOCK_CONTROL },
	{ 0xc0010200, 2, 6, EXTENDED, SELECT },
	{ 0xc0010201, 2, 6, EXTENDED, COUNTER },
	{ 0xc0010000, 1, 4, AMD, SELECT },
	{ 0xc0010004, 1, 4, AMD, COUNTER },
	{ 0xc0000300, 1, 1, PERFMON_V2, STATUS },
	{ 0xc0000301, 1, 1, PERFMON_V2, ENABLE },
	{ 0xc0000302, 1, 1, PERFMON_V2, STATUS_CLEAR },
	{ 0xc0000303, 1, 1, PERFMON_V2, STATUS_SET },
	{ 0xc0010240, 2, 4, NB_OWN, PACKAGE_SELECT },
	{ 0xc0010241, 2, 4, NB_OWN, PACKAGE_COUNTER },
	{ 0xc0011030, 1, IBS_REGISTERS, IBS, IBS_REGISTER },
	{ 0, 0, 0, 0, ABSENT },
};

static int
index_in(const struct range *range, uint32_t msr)
{
	uint32_t offset = msr - range->base;

	if (offset % range->stride != 0 ||
	    offset / range->stride >= range->count)
		return (-1);
	return ((int)(offset / range->stride));
}

bool
pmu_owns(uint32_t msr)
{
	for (const struct range *r = ranges; r->kind != ABSENT; r++)
		if (index_in(r, msr) >= 0)
			return (true);
	return (false);
}

static uint32_t
address_of(const struct core *core, enum kind kind, enum kind other, int n)
{
	if (n >= core->family.counters)
		return (0);
	for (const struct range *r = ranges; r->kind != ABSENT; r++)
		if ((r->kind == kind || r->kind == other) &&
		    has(core, r->traits))
			return (r->base + n * r->stride);
	return (0);
}

uint32_t
pmu_select_msr(const struct pmu *pmu, int cpu, int counter)
{
	return (address_of(&pmu->core[cpu], SELECT, SELECT, counter));
}

uint32_t
pmu_counter_msr(const struct pmu *pmu, int cpu, int counter)
{
	return (address_of(&pmu->core[cpu], COUNTER, NARROW_COUNTER, counter));
}

uint64_t *
pmu_extra(struct pmu *pmu, int cpu, uint32_t msr, uint64_t *valid)
{
	struct core *core = &pmu->core[cpu];
	const struct extra *extras = core->family.extras;

	if (has(core, SMT | SMT_EXTRAS))
		core = &pmu->core[cpu & ~1];
	for (int i = 0; extras != NULL && extras[i].msr != 0; i++) {
		if (extras[i].msr == msr) {
			*valid = extras[i].valid;
			return (&core->extra[i]);
		}
	}
	return (NULL);
}

static bool
has_any_thread(const struct core *core)
{
	return (has(core, V3) && !has(core, V5));
}

/* Pin control, bit 19, is never valid here. */
static uint64_t
valid_in_select(const struct core *core, int n)
{
	uint64_t valid = BITS(32) & ~(BIT(19) | SELECT_ANY_THREAD);

	if (has_any_thread(core))
		valid |= SELECT_ANY_THREAD;
	if (has(core, INTEL) && !has(core, V1) && n != 0)
		valid &= ~SELECT_ENABLE;
	if (has(core, TSX))
		valid |= SELECT_IN_TX | (n == 2 ? SELECT_IN_TX_CP : 0);
	if (has(core, LONG_EVENTS))
		valid |= BITS(4) << 32 | SELECT_GUEST | SELECT_HOST;
	return (valid);
}

static uint64_t
valid_in_enable(const struct core *core)
{
	return (BITS(core->family.counters) | BITS(core->family.fixed) << 32 |
	    (has(core, METRICS) ? GLOBAL_METRICS : 0));
}

static struct cell
cell_of(struct pmu *pmu, int cpu, enum kind kind, int n, uint32_t msr)
{
	struct core *core = &pmu->core[cpu];
	struct package *package = &pmu->package;
	uint64_t width = BITS(core->family.width);
	struct cell absent = { .kind = ABSENT }, cell = { kind, n, NULL, 0 };

#define STORED(where, bits) ((struct cell){ kind, n, &(where), bits })
	switch (kind) {
	case SELECT:
		return (n >= core->family.counters ?
			absent :
			STORED(core->select[n], valid_in_select(core, n)));
	case COUNTER:
	case NARROW_COUNTER:
		return (n >= core->family.counters ?
			absent :
			STORED(core->counter[n],
			    kind == COUNTER && !has(core, AMD) ? width :
								 UINT64_MAX));
	case FIXED:
		return (n >= core->family.fixed ?
			absent :
			STORED(core->fixed[n], width));
	case FIXED_CONTROL:
		return (STORED(core->fixed_control,
		    BITS(4 * core->family.fixed) &
			(has_any_thread(core) ? 0xffff : 0xbbbb)));
	case ENABLE:
		return (STORED(core->enable, valid_in_enable(core)));
	case STATUS_CLEAR:
	case STATUS_SET:
		cell.valid = valid_in_enable(core) |
		    (has(core, INTEL) ? BIT(62) | BIT(63) : BIT(58));
		/* Linux 6.12 acknowledges on AMD by writing all ones. */
		if (kind == STATUS_CLEAR && has(core, AMD))
			cell.valid = UINT64_MAX;
		return (cell);
	case SLOT_METRICS:
		cell.valid = UINT64_MAX;
		return (cell);
	case EXTRA:
		cell.storage = pmu_extra(pmu, cpu, msr, &cell.valid);
		return (cell.storage == NULL ? absent : cell);
	case IBS_REGISTER:
		cell.storage = ibs_register(core, n, &cell.valid);
		return (cell.storage == NULL ? absent : cell);
	case ABORT_CONTROL:
		return (STORED(core->force_abort, 1));
	case MISC_ENABLE:
		return (STORED(core->misc_enable, UINT64_MAX));
	case PACKAGE_SELECT:
		return (STORED(package->select[n],
		    has(core, AMD) ? 0xf0050ffff : 0xffd4ffff));
	case PACKAGE_COUNTER:
		return (STORED(package->counter[n], width));
	case PACKAGE_ENABLE:
		return (STORED(package->enable, BITS(8) | GLOBAL_FIXED(0)));
	case PACKAGE_CLOCK:
		return (STORED(package->clock, width));
	case PACKAGE_CLOCK_CONTROL:
		return (STORED(package->clock_control, 1));
	default:
		return (cell);
	}
#undef STORED
}

struct cell
pmu_find(struct pmu *pmu, int cpu, uint32_t msr)
{
	for (const struct range *r = ranges; r->kind != ABSENT; r++)
		if (has(&pmu->core[cpu], r->traits) && index_in(r, msr) >= 0)
			return (
			    cell_of(pmu, cpu, r->kind, index_in(r, msr), msr));
	return ((struct cell){ .kind = ABSENT });
}
