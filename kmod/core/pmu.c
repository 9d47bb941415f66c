/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Finds out, from CPUID and the model number, what a CPU's PMU has. */

#include "pmu.h"

enum {
	EAX,
	EBX,
	ECX,
	EDX
};

#define FIELD(word, low, bits) ((uint32_t)((word) >> (low)&PMK_ONES(bits)))

/* Event, unit mask, rings, edge, interrupt, enable, invert and threshold. */
#define SELECT_COMMON 0xffd7ffffULL
#define SELECT_EQUAL PMK_BIT(36)
#define SELECT_UMASK2 (0xffULL << 40)
#define SELECT_AMD_10H (0xfULL << 32 | 0x3ULL << 40) /* event, guest, host */

#define EXTENDED 0x80000000U
#define MSR_IBS_CONTROL 0xc001103a
#define E_CORE 0x20
#define NATIVE_CRESTMONT 2
#define VENDOR_INTEL 0x756e6547 /* the first four letters */
#define VENDOR_AMD 0x68747541
#define VENDOR_HYGON 0x6f677948

const uint32_t pmk_extra_msrs[PMK_EXTRAS] = { 0x1a6, 0x1a7, 0x3f6, 0x3f7 };

static const struct pmk_layout
    intel_v1 = { 0x186, 0xc1, 0, 1, 0, 0, 0 },
    intel_v2 = { 0x186, 0xc1, 0x309, 1, 0x38e, 0x38f, 0x390 },
    intel_wide = { 0x186, 0x4c1, 0x309, 1, 0x38e, 0x38f, 0x390 },
    intel_v6 = { 0x1901, 0x1900, 0x1980, 4, 0x38e, 0x38f, 0x390 },
    amd_legacy = { 0xc0010000, 0xc0010004, 0, 1, 0, 0, 0 },
    amd_six = { 0xc0010200, 0xc0010201, 0, 2, 0, 0, 0 },
    amd_v2 = { 0xc0010200, 0xc0010201, 0, 2, 0xc0000300, 0xc0000301,
	    0xc0000302 };

/* The valid bits of the extra registers, which later cores keep. */
/* clang-format off */
#define GOLDEN_COVE { 0x3fffffffff, 0x3fffffffff, 0xffff, 0x7fff1f }
#define LION_COVE { 0xfffffffffff, 0xfffffffffff, 0xffff, 0x7fff1f }
#define GRACEMONT { 0xc03fffffffff, 0xc03fffffffff, 0xffff }
#define CRESTMONT { 0xff3ffffffffff, 0xff3ffffffffff, 0xffff }
/* clang-format on */

/* What CPUID does not tell about Intel's family 6. */
static const struct model {
	uint8_t models[8];
	uint32_t has;
	uint64_t extra_bits[2][PMK_EXTRAS]; /* then a hybrid CPU's E-cores' */
} models[] = {
	{ { 0x01, 0x03, 0x05, 0x06, 0x07, 0x08, 0x0a, 0x0b },
	    PMK_HAS_ONE_ENABLE, { { 0 } } },
	{ { 0x09, 0x0d }, PMK_HAS_ONE_ENABLE | PMK_HAS_MISC_ENABLE, { { 0 } } },
	{ { 0x1a, 0x1e, 0x1f }, PMK_HAS_AAK100 | PMK_HAS_UNCORE,
	    { { 0xffff, 0, 0xffff } } },
	{ { 0x2e }, PMK_HAS_AAK100, { { 0xffff, 0, 0xffff } } },
	{ { 0x25, 0x2c }, PMK_HAS_AAK100 | PMK_HAS_UNCORE,
	    { { 0xffff, 0xffff, 0xffff } } },
	{ { 0x2f }, PMK_HAS_AAK100, { { 0xffff, 0xffff, 0xffff } } },
	{ { 0x2a, 0x3a }, 0, { { 0x3f807f8fff, 0x3f807f8fff, 0xffff } } },
	{ { 0x2d, 0x3e, 0x3c, 0x3f, 0x45, 0x46 }, 0,
	    { { 0x3fffff8fff, 0x3fffff8fff, 0xffff } } },
	{ { 0x3d, 0x47, 0x4f, 0x56 }, PMK_HAS_BDM11,
	    { { 0x3fffff8fff, 0x3fffff8fff, 0xffff } } },
	{ { 0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6, 0x55 }, 0,
	    { { 0x3fffff8fff, 0x3fffff8fff, 0xffff, 0x7fff17 } } },
	{ { 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7 }, 0,
	    { { 0x3fffffbfff, 0x3fffffbfff, 0xffff, 0x7fff17 } } },
	{ { 0x8f, 0xcf, 0xad, 0xae }, 0, { GOLDEN_COVE } },
	{ { 0x97, 0x9a, 0xb7, 0xba, 0xbf }, PMK_HAS_E_COUNTS,
	    { GOLDEN_COVE, GRACEMONT } },
	{ { 0xaa, 0xac, 0xb5 }, 0, { GOLDEN_COVE, CRESTMONT } },
	{ { 0xbd, 0xc6, 0xcc, 0xd5, 0xe5 }, 0, { LION_COVE, CRESTMONT } },
	{ { 0xc5 }, PMK_HAS_LOW_POWER, { LION_COVE, CRESTMONT } },
	{ { 0xbe }, 0, { GRACEMONT } },
	{ { 0xaf, 0xb6 }, 0, { CRESTMONT } },
};

/* CPUID would answer a leaf above the highest with another leaf's data. */
static uint32_t
leaf(uint32_t number, uint32_t subleaf, int reg)
{
	uint32_t regs[4];

	pmk_os_cpuid(number & EXTENDED, 0, regs);
	if (number > regs[EAX])
		return (0);
	pmk_os_cpuid(number, subleaf, regs);
	return (regs[reg]);
}

static bool
flag(uint32_t number, uint32_t subleaf, int reg, int bit)
{
	return (FIELD(leaf(number, subleaf, reg), bit, 1) != 0);
}

static uint32_t
family(void)
{
	uint32_t signature = leaf(1, 0, EAX), base = FIELD(signature, 8, 4);

	return (base == 0xf ? base + FIELD(signature, 20, 8) : base);
}

static bool
in_guest(void)
{
	return (flag(1, 0, ECX, 31));
}

static uint32_t
first(uint32_t count)
{
	return (PMK_ONES(count < PMK_FIXED ? count : PMK_FIXED));
}

static const struct model *
intel_model(void)
{
	uint32_t signature = leaf(1, 0, EAX);
	uint32_t number = FIELD(signature, 16, 4) << 4 | FIELD(signature, 4, 4);

	if (family() != 6 || number == 0)
		return (NULL);
	for (size_t i = 0; i < PMK_NITEMS(models); i++)
		for (size_t j = 0; j < PMK_NITEMS(models[i].models); j++)
			if (models[i].models[j] == number)
				return (&models[i]);
	return (NULL);
}

static bool
has_leaf_23(void)
{
	return (flag(7, 1, EAX, 8));
}

static uint32_t
intel_kind(const struct pmk_pmu *pmu)
{
	uint32_t core = leaf(0x1a, 0, EAX);

	if (!flag(7, 0, EDX, 15) || FIELD(core, 24, 8) != E_CORE)
		return (0);
	if ((pmu->has & PMK_HAS_LOW_POWER) != 0 &&
	    FIELD(core, 0, 24) == NATIVE_CRESTMONT)
		return (2);
	return (1);
}

static uint32_t
intel_counters(const struct pmk_pmu *pmu)
{
	const struct pmk_description *desc = &pmu->desc;
	uint32_t general = first(FIELD(leaf(0xa, 0, EAX), 8, 8));
	uint32_t fixed = first(FIELD(leaf(0xa, 0, EDX), 0, 5));

	if (desc->version == 1)
		fixed = 0;
	else if (desc->version >= 5)
		fixed = leaf(0xa, 0, ECX);
	else if (!in_guest())
		fixed |= first(3); /* Early parts report too few. */
	/* Alder Lake P-cores report the E-cores' counters, if any are on. */
	if ((pmu->has & PMK_HAS_E_COUNTS) != 0 && flag(7, 0, EDX, 15) &&
	    desc->kind == 0 && general <= first(6)) {
		general = general << 2 | 3;
		fixed = fixed << 1 | 1;
	}
	if (has_leaf_23() && flag(0x23, 0, EAX, 1)) {
		general = leaf(0x23, 1, EAX);
		fixed = leaf(0x23, 1, EBX);
	}
	/* The old MSR ranges end after Arrow Lake-H's ten counters. */
	general &= desc->version >= 6 ? PMK_GENERAL : first(10);
	/* With the force-abort MSR, TSX's microcode overwrites counter 3. */
	if (flag(7, 0, EDX, 13) && !flag(7, 0, EDX, 11))
		general &= ~PMK_BIT(3);
	return (
	    general | (fixed & first(PMK_COUNTERS - PMK_FIXED)) << PMK_FIXED);
}

static uint64_t
intel_select_bits(unsigned version)
{
	uint64_t bits = SELECT_COMMON;

	if (version >= 3 && !flag(0xa, 0, EDX, 15))
		bits |= PMK_SEL_ANYTHREAD;
	if (flag(7, 0, EBX, 4) || flag(7, 0, EBX, 11))
		bits |= PMK_SEL_IN_TX | PMK_SEL_CHECKPOINT;
	if (has_leaf_23() && flag(0x23, 0, EBX, 0))
		bits |= SELECT_UMASK2;
	if (has_leaf_23() && flag(0x23, 0, EBX, 1))
		bits |= SELECT_EQUAL;
	return (bits);
}

static void
intel_layout(struct pmk_pmu *pmu)
{
	uint64_t capabilities = 0;

	if (flag(1, 0, ECX, 15) &&
	    pmk_os_try_rdmsr(PMK_MSR_CAPABILITIES, &capabilities))
		pmu->has |= PMK_HAS_CAPABILITIES;
	if (pmu->desc.version >= 6)
		pmu->msrs = intel_v6;
	else if (pmu->desc.version >= 2 && FIELD(capabilities, 13, 1) != 0)
		pmu->msrs = intel_wide;
	else {
		pmu->msrs = pmu->desc.version >= 2 ? intel_v2 : intel_v1;
		pmu->has |= PMK_HAS_SHORT_WRITE;
	}
	pmu->legacy = intel_v1;
}

/*
 * A guest may lack the extra registers of its model, or have ones that ignore
 * writes.  One that holds a value evidently works, and is not written.
 */
static bool
has_extra(uint32_t msr)
{
	uint64_t value;
	bool kept;

	if (!pmk_os_try_rdmsr(msr, &value))
		return (false);
	if (value != 0 || !in_guest())
		return (true);
	kept = pmk_pmu_keeps(msr, 1);
	return (pmk_os_try_wrmsr(msr, 0) && kept);
}

static void
intel_extras(struct pmk_pmu *pmu, const struct model *model)
{
	for (int i = 0; i < PMK_EXTRAS; i++) {
		uint64_t bits = model->extra_bits[pmu->desc.kind != 0][i];

		if (bits != 0 && has_extra(pmk_extra_msrs[i]))
			pmu->desc.extra_bits[i] = bits;
	}
}

static int
detect_intel(struct pmk_pmu *pmu)
{
	struct pmk_description *desc = &pmu->desc;
	const struct model *model = intel_model();

	desc->version = FIELD(leaf(0xa, 0, EAX), 0, 8);
	pmu->has = PMK_HAS_INTEL | (model != NULL ? model->has : 0);
	if (desc->version > 0) {
		pmu->has &= ~PMK_HAS_ONE_ENABLE;
		pmu->has |= PMK_HAS_MISC_ENABLE |
		    (desc->version >= 4 ? PMK_HAS_IN_USE : 0);
		desc->kind = intel_kind(pmu);
		desc->counters = intel_counters(pmu);
		desc->width = FIELD(leaf(0xa, 0, EAX), 16, 8);
		desc->fixed_width = FIELD(leaf(0xa, 0, EDX), 5, 8);
		if (desc->fixed_width < 32 || desc->fixed_width > 63)
			desc->fixed_width = desc->width;
	} else if ((pmu->has & PMK_HAS_ONE_ENABLE) != 0) {
		desc->counters = first(2);
		desc->width = 32;
	}
	if ((desc->counters & 1) == 0 || desc->width < 32 || desc->width > 63)
		return (ENODEV);
	desc->select_bits = intel_select_bits(desc->version);
	intel_layout(pmu);
	if (model != NULL)
		intel_extras(pmu, model);
	return (0);
}

/* IBS is of no use until firmware or the kernel has given it an interrupt. */
static void
detect_ibs(struct pmk_pmu *pmu)
{
	uint32_t abilities = leaf(EXTENDED + 0x1b, 0, EAX);
	uint64_t control;

	if (!flag(EXTENDED + 1, 0, ECX, 10) ||
	    !pmk_os_try_rdmsr(MSR_IBS_CONTROL, &control) ||
	    FIELD(control, 8, 1) == 0)
		return;
	pmu->ibs = (abilities & 1) != 0 ? abilities : 0x6;
	pmu->ibs_slot = FIELD(control, 0, 4);
	pmu->desc.ibs = FIELD(pmu->ibs, 1, 2);
	if (family() == 0x10)
		pmu->has |= PMK_HAS_ERRATUM_420;
}

static int
detect_amd(struct pmk_pmu *pmu)
{
	struct pmk_description *desc = &pmu->desc;

	if (flag(EXTENDED + 0x22, 0, EAX, 0)) {
		pmu->msrs = amd_v2;
		desc->version = 2;
		desc->counters =
		    first(FIELD(leaf(EXTENDED + 0x22, 0, EBX), 0, 4));
	} else if (flag(EXTENDED + 1, 0, ECX, 23)) {
		pmu->msrs = amd_six;
		desc->counters = first(6);
	} else {
		pmu->msrs = amd_legacy;
		desc->counters = first(4);
	}
	pmu->legacy = pmu->msrs;
	pmu->has = family() >= 0x17 ? PMK_HAS_PAIRS : 0;
	detect_ibs(pmu);
	desc->width = 48;
	desc->select_bits =
	    SELECT_COMMON | (family() >= 0x10 ? SELECT_AMD_10H : 0);
	return (family() >= 6 && desc->counters != 0 ? 0 : ENODEV);
}

bool
pmk_pmu_keeps(uint32_t msr, uint64_t value)
{
	uint64_t kept;

	return (pmk_os_try_wrmsr(msr, value) && pmk_os_try_rdmsr(msr, &kept) &&
	    kept == value);
}

/*
 * CPUID does not describe the oldest PMUs, so this tests counter 0.  If it is
 * in use it evidently works; otherwise its value is restored after the test.
 */
static bool
responds(const struct pmk_layout *msrs)
{
	uint64_t select, count;
	bool kept;

	if (!pmk_os_try_rdmsr(msrs->select, &select) ||
	    !pmk_os_try_rdmsr(msrs->counter, &count))
		return (false);
	if (select != 0)
		return (true);
	kept = pmk_pmu_keeps(msrs->counter, ~count & 0xffff);
	return (pmk_os_try_wrmsr(msrs->counter, count) && kept);
}

int
pmk_pmu_detect(struct pmk_pmu *pmu)
{
	uint32_t vendor = leaf(0, 0, EBX);
	int error = ENODEV;

	memset(pmu, 0, sizeof(*pmu));
	pmu->desc.cpu = pmk_os_cpu();
	if (vendor == VENDOR_INTEL)
		error = detect_intel(pmu);
	else if (vendor == VENDOR_AMD || vendor == VENDOR_HYGON)
		error = detect_amd(pmu);
	if (error == 0 && pmu->desc.version == 0 && pmu->msrs.stride == 1 &&
	    !responds(&pmu->msrs))
		error = ENODEV;
	return (error);
}

uint64_t
pmk_pmu_select_bits(const struct pmk_pmu *pmu, unsigned counter)
{
	if (counter >= PMK_FIXED)
		return (pmu->desc.select_bits &
		    (PMK_SEL_EVENT | PMK_SEL_USER | PMK_SEL_KERNEL |
			PMK_SEL_ANYTHREAD | PMK_SEL_RUN));
	if ((pmu->has & PMK_HAS_INTEL) != 0 && counter != 2)
		return (pmu->desc.select_bits & ~PMK_SEL_CHECKPOINT);
	return (pmu->desc.select_bits);
}

uint32_t
pmk_pmu_select_msr(const struct pmk_layout *msrs, unsigned counter)
{
	return (msrs->select + counter * msrs->stride);
}

uint32_t
pmk_pmu_counter_msr(const struct pmk_layout *msrs, unsigned counter)
{
	if (counter >= PMK_FIXED)
		return (msrs->fixed + (counter - PMK_FIXED) * msrs->stride);
	return (msrs->counter + counter * msrs->stride);
}
