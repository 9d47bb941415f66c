/* SPDX-License-Identifier: BSD-2-Clause */

/* How each family describes itself. */

#include <string.h>

#include "state.h"

#define EXTENDED_LEAF 0x80000000
#define HYPERVISOR_LEAF 0x40000000

enum {
	EAX,
	EBX,
	ECX,
	EDX
};

static void
put_bit(uint32_t *word, int bit, bool value)
{
	*word = (*word & ~(1U << bit)) | (uint32_t)value << bit;
}

static void
put_text(uint32_t answer[4], const char *text, int second, int third)
{
	memcpy(&answer[EBX], text, 4);
	memcpy(&answer[second], text + 4, 4);
	memcpy(&answer[third], text + 8, 4);
}

static uint32_t
signature(const struct family *family)
{
	uint32_t base = family->family < 0xf ? family->family : 0xf;

	return ((family->family - base) << 20 | (family->model >> 4) << 16 |
	    base << 8 | (family->model & 0xf) << 4 | family->stepping);
}

static uint32_t
highest_leaf(const struct core *core)
{
	if (has(core, LEAF_23))
		return (0x23);
	if (has(core, V5))
		return (0x1a);
	if (has(core, V3) || has(core, EXTENDED))
		return (0xd);
	if (has(core, V1))
		return (0xa);
	return (has(core, INTEL) ? 2 : 1);
}

static uint32_t
highest_extended_leaf(const struct core *core)
{
	if (has(core, PERFMON_V2))
		return (EXTENDED_LEAF + 0x22);
	return (EXTENDED_LEAF + (ibs_abilities(core) != 0 ? 0x1b : 8));
}

/* Leaf 0xA.  A hybrid CPU shows its E-cores' counters everywhere. */
static void
describe_pmu(const struct pmu *pmu, const struct core *core, uint32_t answer[4])
{
	const struct family *family =
	    core->family.e_core != NULL ? core->family.e_core : &core->family;
	uint32_t events = has(core, V5) ? 8 : 7;
	uint32_t version = 0;

	while (version < 6 && has(core, V1 << version))
		version++;
	answer[EAX] = version | family->counters << 8 | family->width << 16 |
	    events << 24;
	answer[EBX] = pmu->missing;
	if (has(core, V5) && family->fixed < 4)
		answer[EBX] |= 1U << 7; /* no slots */
	answer[ECX] = has(core, V5) ? BITS(family->fixed) : 0;
	answer[EDX] = has(core, V2) ? family->fixed | family->width << 5 : 0;
	put_bit(&answer[EDX], 15, has(core, V5));
}

/* Leaf 0xB: threads in a core, then in the one package. */
static void
describe_level(const struct pmu *pmu, const struct core *core, uint32_t level,
    uint32_t answer[4])
{
	uint32_t threads = level == 0 ? 1 + has(core, SMT) : pmu->cpus;

	answer[EAX] = 0;
	while (1U << answer[EAX] < threads)
		answer[EAX]++;
	answer[EBX] = threads;
	answer[ECX] = (level + 1) << 8 | level;
	answer[EDX] = core - pmu->core;
}

static void
basic_leaf(const struct pmu *pmu, const struct core *core, uint32_t leaf,
    uint32_t subleaf, uint32_t answer[4])
{
	if (leaf == 0) {
		answer[EAX] = highest_leaf(core);
		put_text(answer,
		    has(core, AMD) ? "AuthenticAMD" : "GenuineIntel", EDX, ECX);
	} else if (leaf == 1) {
		answer[EAX] = signature(&core->family);
		answer[EBX] |= (uint32_t)(core - pmu->core) << 24; /* APIC id */
		put_bit(&answer[ECX], 15, has(core, V2));
		if (has(core, HYPER_V))
			put_bit(&answer[ECX], 31, true);
		if (has(core, SMT))
			put_bit(&answer[EDX], 28, true);
	} else if (leaf == 7 && subleaf == 0) {
		answer[EAX] = has(core, LEAF_23);
		put_bit(&answer[EBX], 11, has(core, TSX));
		put_bit(&answer[EDX], 13, has(core, FORCE_ABORT));
		put_bit(&answer[EDX], 15, has(core, HYBRID));
	} else if (leaf == 7 && subleaf == 1) {
		put_bit(&answer[EAX], 8, has(core, LEAF_23));
	} else if (leaf == 0xa && has(core, INTEL)) {
		describe_pmu(pmu, core, answer);
	} else if (leaf == 0xb && subleaf < 2) {
		describe_level(pmu, core, subleaf, answer);
	} else if (leaf == 0x1a && has(core, HYBRID)) {
		answer[EAX] = (has(core, E_CORE) ? 0x20U : 0x40U) << 24 |
		    core->family.native;
	} else if (leaf == 0x23 && subleaf == 0) {
		answer[EAX] = 1 << 1;
	} else if (leaf == 0x23 && subleaf == 1) {
		answer[EAX] = BITS(core->family.counters);
		answer[EBX] = BITS(core->family.fixed);
	}
}

static void
extended_leaf(const struct pmu *pmu, const struct core *core, uint32_t leaf,
    uint32_t answer[4])
{
	if (leaf == EXTENDED_LEAF) {
		answer[EAX] = highest_extended_leaf(core);
	} else if (leaf == EXTENDED_LEAF + 1) {
		put_bit(&answer[ECX], 10, has(core, IBS));
		put_bit(&answer[ECX], 23, has(core, EXTENDED));
		put_bit(&answer[ECX], 24, has(core, NB_OWN));
	} else if (leaf == EXTENDED_LEAF + 8 && has(core, AMD)) {
		answer[ECX] = (pmu->cpus - 1) & 0xff; /* cores in the package */
	} else if (leaf == EXTENDED_LEAF + 0x1b) {
		answer[EAX] = ibs_abilities(core);
	} else if (leaf == EXTENDED_LEAF + 0x22) {
		answer[EAX] = 1;
		answer[EBX] = core->family.counters;
	}
}

void
pmu_cpuid(const struct pmu *pmu, int cpu, uint32_t leaf, uint32_t subleaf,
    uint32_t answer[4])
{
	const struct core *core = &pmu->core[cpu];

	if (leaf <= highest_leaf(core)) {
		basic_leaf(pmu, core, leaf, subleaf, answer);
	} else if (leaf >> 16 == HYPERVISOR_LEAF >> 16) {
		if (leaf == HYPERVISOR_LEAF && has(core, HYPER_V)) {
			answer[EAX] = HYPERVISOR_LEAF + 5;
			put_text(answer, "Microsoft Hv", ECX, EDX);
		}
	} else if (leaf >= EXTENDED_LEAF &&
	    leaf <= highest_extended_leaf(core)) {
		extended_leaf(pmu, core, leaf, answer);
	} else {
		/* A trap for software that does not check the highest leaf. */
		memset(answer, 0, 4 * sizeof(*answer));
		if (has(core, INTEL))
			basic_leaf(
			    pmu, core, highest_leaf(core), subleaf, answer);
	}
}
