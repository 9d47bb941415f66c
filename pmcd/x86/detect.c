/* SPDX-License-Identifier: BSD-2-Clause */

/* Works out from CPUID which model the CPU is and what its PMU has. */

#include <sys/param.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kmod/abi.h"
#include "x86/model.h"

#define EXTENDED 0x80000000
#define HYPERVISOR 0x40000000

#define SELECT_COMMON (SELECT_CODE | SELECT_EDGE | SELECT_INVERT)
#define TOPOLOGY (QUIRK_NORTHBRIDGE | QUIRK_LEAKS | QUIRK_SHARED_EXTRAS)

struct leaf {
	uint32_t eax, ebx, ecx, edx;
};

struct cpuid_reader {
	x86_cpuid *cpuid;
	const struct cpus *online;
	uint32_t highest, highest_extended;
	struct leaf basic, features; /* leaves 1 and 7 */
};

const char *const x86_hybrid_names[CORE_TYPES_MAX] = { "cpu_core", "cpu_atom",
	"cpu_lowpower" };

static const struct x86_pmu *host;

static uint32_t
bits(uint32_t word, int high, int low)
{
	return (word >> low & UINT32_MAX >> (31 - high + low));
}

static bool
bit(uint64_t word, int n)
{
	return ((word >> n & 1) != 0);
}

/* Returns the first n counters, as far as the module can number them. */
static uint64_t
first(uint32_t n)
{
	return (COUNTER_BIT(MIN(n, PMK_FIXED)) - 1);
}

static uint64_t
counter_set(uint64_t general, uint64_t fixed)
{
	return ((general & first(PMK_FIXED)) |
	    (fixed & first(PMK_COUNTERS - PMK_FIXED)) << COUNTER_FIXED);
}

/* CPUID answers a leaf above the highest with another's data; this gives 0. */
static struct leaf
read_leaf(
    const struct cpuid_reader *reader, int cpu, uint32_t leaf, uint32_t subleaf)
{
	uint32_t r[4], highest = reader->highest;

	if (leaf >= EXTENDED)
		highest = reader->highest_extended;
	if ((leaf > highest && leaf != EXTENDED && leaf != HYPERVISOR) ||
	    reader->cpuid(cpu, leaf, subleaf, r) == -1)
		return ((struct leaf){ 0 });
	return ((struct leaf){ r[0], r[1], r[2], r[3] });
}

static void
signature(char text[13], uint32_t a, uint32_t b, uint32_t c)
{
	const uint32_t words[] = { a, b, c };

	memcpy(text, words, 12);
	text[12] = '\0';
	for (char *p = text; *p != '\0'; p++)
		if (*p < ' ' || *p > '~')
			*p = '?';
}

/* Steps over "N" or "LOW-HIGH" in hex, and returns whether it includes n. */
static bool
take_range(const char **text, unsigned n)
{
	char *end;
	unsigned long low = strtoul(*text, &end, 16);
	unsigned long high = *end == '-' ? strtoul(end + 1, &end, 16) : low;

	*text = end;
	return (n >= low && n <= high);
}

static bool
has_number(
    const struct x86_model *model, unsigned model_number, unsigned stepping)
{
	const char *text = model->numbers;
	bool found = text == NULL;

	while (!found && *text != '\0') {
		found = take_range(&text, model_number);
		if (*text == '/') {
			text++;
			found &= take_range(&text, stepping);
		}
	}
	return (found);
}

const struct x86_model *
x86_find_model(enum x86_vendor vendor, unsigned family, unsigned model_number,
    unsigned stepping)
{
	const struct x86_model *model =
	    vendor == X86_AMD ? x86_amd_models : x86_intel_models;

	if (vendor == X86_OTHER)
		return (&x86_unknown_model);
	while (model->family != 0 &&
	    (model->family != family ||
		!has_number(model, model_number, stepping)))
		model++;
	return (model);
}

static void
identify(struct x86_pmu *pmu, struct cpuid_reader *reader)
{
	struct leaf leaf = read_leaf(reader, -1, 0, 0);
	uint32_t id;

	reader->highest = leaf.eax;
	signature(pmu->vendor_name, leaf.ebx, leaf.edx, leaf.ecx);
	if (strcmp(pmu->vendor_name, "GenuineIntel") == 0)
		pmu->vendor = X86_INTEL;
	if (strcmp(pmu->vendor_name, "AuthenticAMD") == 0 ||
	    strcmp(pmu->vendor_name, "HygonGenuine") == 0)
		pmu->vendor = X86_AMD;
	reader->basic = read_leaf(reader, -1, 1, 0);
	id = pmu->signature = reader->basic.eax;
	pmu->family = bits(id, 11, 8);
	pmu->model_number = bits(id, 7, 4);
	pmu->stepping = bits(id, 3, 0);
	if (pmu->family == 6 || pmu->family == 15)
		pmu->model_number |= bits(id, 19, 16) << 4;
	if (pmu->family == 15)
		pmu->family += bits(id, 27, 20);
	snprintf(pmu->id, sizeof(pmu->id), "%s-%u-%X-%X", pmu->vendor_name,
	    pmu->family, pmu->model_number, pmu->stepping);
	pmu->model = x86_find_model(
	    pmu->vendor, pmu->family, pmu->model_number, pmu->stepping);
	pmu->name = pmu->model->name;
	pmu->title = pmu->model->title;
	if ((pmu->guest = bit(reader->basic.ecx, 31))) {
		leaf = read_leaf(reader, -1, HYPERVISOR, 0);
		signature(pmu->hypervisor, leaf.ebx, leaf.ecx, leaf.edx);
	}
}

static void
detect_amd(struct x86_pmu *pmu, struct cpuid_reader *reader)
{
	struct x86_core_type *core = &pmu->core_types[0];
	struct leaf more, v2;
	bool six;

	reader->highest_extended = read_leaf(reader, -1, EXTENDED, 0).eax;
	more = read_leaf(reader, -1, EXTENDED + 1, 0);
	v2 = read_leaf(reader, -1, EXTENDED + 0x22, 0);
	six = bit(more.ecx, 23);
	pmu->ibs = bit(more.ecx, 10);
	if (pmu->ibs)
		pmu->ibs_abilities =
		    read_leaf(reader, -1, EXTENDED + 0x1b, 0).eax;
	/* Without that leaf, IBS has both units and no other ability. */
	if (pmu->ibs && !bit(pmu->ibs_abilities, 0))
		pmu->ibs_abilities = 0x6;
	pmu->select_msr = six ? 0xc0010200 : 0xc0010000;
	pmu->counter_msr = six ? 0xc0010201 : 0xc0010004;
	pmu->stride = six ? 2 : 1;
	core->counters = pmu->family < 6 ? 0 : first(six ? 6 : 4);
	core->width = 48;
	if (six && bit(v2.eax, 0)) {
		pmu->version = 2;
		pmu->global_msr = 0xc0000301;
		core->counters = first(bits(v2.ebx, 3, 0));
	}
	core->select_bits = SELECT_COMMON |
	    ((core->uarch->quirks & QUIRK_LEGACY_AMD) != 0 ?
		    0x03000000 :
		    SELECT_CMASK | AMD_EVENT_HIGH | AMD_GUEST | AMD_HOST);
}

/* Leaf 0x23 describes each core type, but leaf 0xa only what all share. */
static void
read_extended_leaf(
    const struct cpuid_reader *reader, int cpu, struct x86_core_type *core)
{
	struct leaf leaf;

	if (reader->highest < 0x23 || !bit(read_leaf(reader, cpu, 7, 1).eax, 8))
		return;
	leaf = read_leaf(reader, cpu, 0x23, 0);
	core->select_bits |= (bit(leaf.ebx, 0) ? INTEL_UMASK2 : 0) |
	    (bit(leaf.ebx, 1) ? INTEL_EQ : 0);
	if (!bit(leaf.eax, 1))
		return;
	leaf = read_leaf(reader, cpu, 0x23, 1);
	core->counters = counter_set(leaf.eax, leaf.ebx);
}

static void
detect_core_type(struct x86_pmu *pmu, const struct cpuid_reader *reader,
    int cpu, struct x86_core_type *core)
{
	struct leaf leaf = read_leaf(reader, cpu, 0xa, 0);
	uint64_t general = first(bits(leaf.eax, 15, 8));
	uint64_t fixed = first(bits(leaf.edx, 4, 0));
	uint32_t version = bits(leaf.eax, 7, 0), known = bits(leaf.eax, 31, 24);

	if (version == 0 || general == 0)
		return;
	pmu->version = version;
	if (version == 1)
		fixed = 0;
	else if (version >= 5)
		fixed = leaf.ecx;
	else if (!pmu->guest)
		fixed |= first(3); /* early parts report too few */
	if ((pmu->model->flags & MODEL_E_COUNTS) != 0 &&
	    pmu->core_type_count > 1 && core == pmu->core_types) {
		general = general << 2 | 3;
		fixed = fixed << 1 | 1;
	}
	core->counters = counter_set(general, fixed);
	core->width = bits(leaf.eax, 23, 16);
	core->fixed_width = bits(leaf.edx, 12, 5);
	if (core->fixed_width == 0 && fixed > 0)
		core->fixed_width = core->width;
	core->missing = leaf.ebx | (uint32_t)~first(known);
	if (version >= 3 && !bit(leaf.edx, 15))
		core->select_bits |= SELECT_ANYTHREAD;
	read_extended_leaf(reader, cpu, core);
	/* With all of these cores offline, another type has answered. */
	if (cpu == -1 && pmu->core_type_count > 1)
		core->counters = counter_set(
		    first(core->uarch->general), core->uarch->fixed);
	if ((core->uarch->quirks & QUIRK_FORCE_ABORT) != 0 &&
	    bit(reader->features.edx, 13) && !bit(reader->features.edx, 11))
		core->unsafe = COUNTER_BIT(3);
}

/* Without its E-cores, Alder Lake shows the P-cores' counters in leaf 0xa. */
static bool
is_hybrid(const struct x86_pmu *pmu, const struct cpuid_reader *reader)
{
	const struct x86_model *model = pmu->model;

	return (bit(reader->features.edx, 15) &&
	    ((model->flags & MODEL_E_COUNTS) == 0 ||
		bits(read_leaf(reader, -1, 0xa, 0).eax, 15, 8) <=
		    model->e_core->general));
}

static int
core_type_of(const struct x86_model *model, uint32_t core_id)
{
	if ((core_id & CORE_ID_TYPE) != CORE_ID_E)
		return (0);
	if (model->low_power != NULL &&
	    core_id == (CORE_ID_E | (model->native - 1)))
		return (2);
	return (1);
}

/* A type is kept even if none of its CPUs is online, as one may come later. */
static void
sort_cores(struct x86_pmu *pmu, const struct cpuid_reader *reader)
{
	const struct x86_model *model = pmu->model;
	const struct x86_uarch *uarchs[CORE_TYPES_MAX] = { model->uarch,
		model->e_core != NULL ? model->e_core : &x86_architectural,
		model->low_power };

	pmu->core_type_count = model->low_power != NULL ? 3 : 2;
	for (int type = 0; type < pmu->core_type_count; type++)
		pmu->core_types[type] =
		    (struct x86_core_type){ .name = x86_hybrid_names[type],
			    .uarch = uarchs[type],
			    .select_bits = pmu->core_types[0].select_bits };
	CPUS_FOREACH(cpu, reader->online) {
		uint32_t core_id = read_leaf(reader, cpu, 0x1a, 0).eax;
		struct x86_core_type *core =
		    &pmu->core_types[core_type_of(model, core_id)];

		if (core_id == 0)
			continue;
		/* No one event file is right for two models of E-core. */
		if (core->core_id != 0 && core->core_id != core_id)
			core_id &= CORE_ID_TYPE;
		core->core_id = core_id;
		cpus_add(&core->cpus, cpu);
	}
}

static const char *
pebs_obstacle(const struct x86_pmu *pmu, const struct cpuid_reader *reader)
{
	if (pmu->version == 0 || !bit(reader->basic.edx, 21) ||
	    !bit(reader->basic.ecx, 2))
		return ("the CPU has no 64-bit debug store");
	if ((pmu->model->flags & MODEL_NO_PEBS) != 0)
		return ("errata make it unusable on this model");
	if (strcmp(pmu->hypervisor, "Microsoft Hv") == 0)
		return ("Hyper-V may offer it and then fault on its use");
	return (NULL);
}

static void
detect_intel(struct x86_pmu *pmu, struct cpuid_reader *reader)
{
	struct x86_core_type *core_types = pmu->core_types;

	reader->features = read_leaf(reader, -1, 7, 0);
	pmu->tsx =
	    bit(reader->features.ebx, 4) || bit(reader->features.ebx, 11);
	pmu->pt = bit(reader->features.ebx, 25);
	core_types[0].select_bits = SELECT_COMMON | SELECT_CMASK |
	    (pmu->tsx ? INTEL_IN_TX | INTEL_IN_TX_CP : 0);
	if (is_hybrid(pmu, reader))
		sort_cores(pmu, reader);
	else if (pmu->model->e_core != NULL)
		core_types[0].core_id = CORE_ID_P | pmu->model->native;
	for (int core_type = 0; core_type < pmu->core_type_count; core_type++)
		detect_core_type(pmu, reader,
		    pmu->core_type_count > 1 ?
			cpus_next(&core_types[core_type].cpus, 0) :
			-1,
		    &core_types[core_type]);
	if (pmu->version == 0 && (pmu->model->flags & MODEL_P6) != 0) {
		core_types[0].counters = first(2);
		core_types[0].width =
		    32; /* of its 40 bits, those that can be set */
	}
	if (pmu->model->uncore != NULL && pmu->version > 0 && !pmu->guest)
		core_types[0].counters |= first(9) << COUNTER_UNCORE;
	pmu->select_msr = pmu->version >= 6 ? 0x1901 : 0x186;
	pmu->counter_msr = pmu->version >= 6 ? 0x1900 : 0xc1;
	pmu->stride = pmu->version >= 6 ? 4 : 1;
	pmu->global_msr = pmu->version >= 2 ? 0x38f : 0;
	pmu->pebs_obstacle = pebs_obstacle(pmu, reader);
}

/* An APIC id has the thread in its low bits and the package in its high. */
static void
detect_topology(struct x86_pmu *pmu, const struct cpuid_reader *reader)
{
	uint32_t thread_bits = 0, package_shift = 31, cores;
	struct cpus packages = { 0 };

	if (pmu->vendor == X86_AMD) {
		cores = read_leaf(reader, -1, EXTENDED + 8, 0).ecx;
		package_shift = bits(cores, 15, 12);
		if (package_shift == 0 && bits(cores, 7, 0) > 0)
			package_shift = 32 - __builtin_clz(bits(cores, 7, 0));
	} else if (read_leaf(reader, -1, 0xb, 0).ebx != 0) {
		thread_bits = bits(read_leaf(reader, -1, 0xb, 0).eax, 4, 0);
		package_shift = bits(read_leaf(reader, -1, 0xb, 1).eax, 4, 0);
	}
	CPUS_FOREACH(cpu, reader->online) {
		uint32_t id = pmu->vendor == X86_AMD ?
		    bits(read_leaf(reader, cpu, 1, 0).ebx, 31, 24) :
		    read_leaf(reader, cpu, 0xb, 0).edx;
		int package = (id >> package_shift) % CPUS_MAX;

		if (!cpus_has(&packages, package))
			cpus_add(&pmu->leaders, cpu);
		cpus_add(&packages, package);
		if ((id & first(thread_bits)) != 0)
			cpus_add(&pmu->siblings, cpu);
	}
}

void
x86_detect(struct x86_pmu *pmu, x86_cpuid *cpuid, const struct cpus *online)
{
	struct cpuid_reader reader = { .cpuid = cpuid, .online = online };

	*pmu = (struct x86_pmu){ .core_type_count = 1,
		.pebs_obstacle = "only Intel's CPUs have it" };
	identify(pmu, &reader);
	pmu->core_types[0].name = "cpu";
	pmu->core_types[0].uarch = pmu->model->uarch;
	pmu->core_types[0].cpus = *online;
	if (pmu->vendor == X86_AMD)
		detect_amd(pmu, &reader);
	if (pmu->vendor == X86_INTEL)
		detect_intel(pmu, &reader);
	if (pmu->core_types[0].counters != 0 &&
	    (pmu->model->uarch->quirks & TOPOLOGY) != 0)
		detect_topology(pmu, &reader);
}

void
x86_refine(struct x86_pmu *pmu, uint64_t misc_enable)
{
	if (pmu->pebs_obstacle == NULL && bit(misc_enable, 12))
		pmu->pebs_obstacle = "the firmware or hypervisor turned it off";
}

void
x86_set_host(const struct x86_pmu *pmu)
{
	host = pmu;
}

const struct x86_pmu *
x86_host(void)
{
	static const struct x86_pmu unknown = { .model = &x86_unknown_model,
		.name = "unknown",
		.title = "unknown CPU",
		.core_type_count = 1,
		.core_types = {
		    { .name = "cpu", .uarch = &x86_architectural } } };

	return (host != NULL ? host : &unknown);
}
