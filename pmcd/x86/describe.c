/* SPDX-License-Identifier: BSD-2-Clause */

/* Describes a typical machine of a named model, by making up its CPUID. */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "proto/value.h"
#include "x86/model.h"

static const struct vendor {
	const char *signature, *brand;
	enum x86_vendor vendor;
	const struct x86_model *models;
} vendors[] = {
	{ "GenuineIntel", "intel", X86_INTEL, x86_intel_models },
	{ "AuthenticAMD", "amd", X86_AMD, x86_amd_models },
	{ "HygonGenuine", "hygon", X86_AMD, x86_amd_models },
};

/* These are libpfm4's other names for the same models. */
static const char *const aliases[][2] = { { "ppro", "p6" }, { "pii", "p6" },
	{ "pm", "p6" }, { "nhm_unc", "nhm" }, { "wsm_unc", "wsm" },
	{ "emr", "spr" }, { "amd64_fam17h", "amd64_fam17h_zen1" } };

/* The machine that x86_describe() is making up. */
static struct {
	const struct vendor *vendor;
	const struct x86_model *model;
	unsigned long family, model_number, stepping;
} typical;

/* The typical machine has one CPU of each core type. */
static int
typical_core_types(void)
{
	return (1 + (typical.model->e_core != NULL) +
	    (typical.model->low_power != NULL));
}

static void
intel_leaf(int cpu, uint32_t leaf, uint32_t subleaf, uint32_t r[4])
{
	const struct x86_model *model = typical.model;
	const struct x86_uarch *uarchs[CORE_TYPES_MAX] = { model->uarch,
		model->e_core, model->low_power };
	const struct x86_uarch *own = uarchs[cpu == -1 ? 0 : cpu];
	const struct x86_uarch *least = uarchs[typical_core_types() - 1];

	if (leaf == 7 && subleaf == 0) {
		r[1] = (model->flags & MODEL_TSX) != 0 ? 1 << 11 : 0;
		r[3] = model->e_core != NULL ? 1 << 15 : 0;
	} else if (leaf == 7 && (model->flags & MODEL_E_COUNTS) == 0)
		r[0] = 1 << 8;
	else if (leaf == 0xa) {
		r[0] = least->version | least->general << 8 | own->width << 16 |
		    8 << 24;
		r[2] = least->fixed;
		r[3] = __builtin_ctz(~least->fixed) | own->width << 5 |
		    (own->version >= 5 ? 1 << 15 : 0);
	} else if (leaf == 0x1a)
		r[0] = (cpu > 0 ? CORE_ID_E : CORE_ID_P) |
		    (model->native - (cpu == 2));
	else if (leaf == 0x23) {
		r[0] = subleaf == 0 ? 3 : (1 << own->general) - 1;
		r[1] = subleaf == 0 ? (own->version >= 6 ? 3 : 0) : own->fixed;
	}
}

static void
amd_leaf(uint32_t leaf, uint32_t r[4])
{
	const struct x86_uarch *uarch = typical.model->uarch;

	if (leaf == 0x80000000)
		r[0] = 0x80000022;
	else if (leaf == 0x80000001)
		r[2] = (uarch->general > 4 ? 1 << 23 : 0) |
		    ((typical.model->flags & MODEL_IBS) != 0 ? 1 << 10 : 0);
	else if (leaf == 0x80000022) {
		r[0] = uarch->version == 2;
		r[1] = uarch->general;
	}
}

static int
typical_cpuid(int cpu, uint32_t leaf, uint32_t subleaf, uint32_t r[4])
{
	unsigned long base = typical.family < 15 ? typical.family : 15;

	memset(r, 0, 4 * sizeof(*r));
	if (leaf == 0) {
		r[0] = 0x23;
		memcpy(&r[1], typical.vendor->signature, 4);
		memcpy(&r[3], typical.vendor->signature + 4, 4);
		memcpy(&r[2], typical.vendor->signature + 8, 4);
	} else if (leaf == 1)
		r[0] = typical.stepping | typical.model_number % 16 << 4 |
		    base << 8 | typical.model_number / 16 << 16 |
		    (typical.family - base) << 20;
	else if (typical.vendor->vendor == X86_AMD)
		amd_leaf(leaf, r);
	else
		intel_leaf(cpu, leaf, subleaf, r);
	return (0);
}

static bool
typical_by_name(const char *name)
{
	const struct x86_model *model = NULL;
	char *end;

	for (size_t i = 0; i < nitems(aliases); i++)
		if (strcasecmp(name, aliases[i][0]) == 0)
			name = aliases[i][1];
	for (size_t i = 0; i < nitems(vendors); i++) {
		typical.vendor = &vendors[i];
		for (model = vendors[i].models; model->name != NULL; model++)
			if (strcasecmp(name, model->name) == 0)
				break;
		if (model->name != NULL)
			break;
	}
	if (model->name == NULL)
		return (false);
	/* The typical machine has the first number and stepping in the row. */
	typical.family = model->family != 0 ? model->family : 0xff;
	typical.model_number =
	    strtoul(model->numbers != NULL ? model->numbers : "", &end, 16);
	typical.stepping = *end == '/' ? strtoul(end + 1, NULL, 16) : 0;
	return (true);
}

/* Takes a dash and a number, which 0x before it or h after it makes hex. */
static bool
take_number(const char **text, int base, unsigned long *number)
{
	const char *digits = *text + 1;
	char *end;

	if (**text != '-' || !isxdigit((unsigned char)*digits))
		return (false);
	*number = strtoul(digits, &end, 16);
	if (*end == 'h')
		end++;
	else if (strncasecmp(digits, "0x", 2) != 0)
		*number = strtoul(digits, &end, base);
	*text = end;
	return (end > digits && *number <= 0xff);
}

/* As in perf and Intel's mapfile, the family is decimal and the rest hex. */
static bool
typical_by_numbers(const char *name)
{
	size_t length = strcspn(name, "-");
	const char *p = name + length;

	typical.vendor = NULL;
	for (size_t i = 0; i < nitems(vendors) * 2; i++) {
		const char *known = i % 2 == 0 ? vendors[i / 2].signature :
						 vendors[i / 2].brand;

		if (strlen(known) == length &&
		    strncasecmp(name, known, length) == 0)
			typical.vendor = &vendors[i / 2];
	}
	typical.stepping = 0;
	return (typical.vendor != NULL &&
	    take_number(&p, 10, &typical.family) &&
	    take_number(&p, 16, &typical.model_number) &&
	    (*p == '\0' || take_number(&p, 16, &typical.stepping)) &&
	    *p == '\0' && typical.stepping < 16);
}

/* A family that is not in the tables is taken for a later one, if it can be. */
static bool
typical_is_plausible(void)
{
	if (typical.model->family != 0)
		return (true);
	if (typical.vendor->vendor == X86_AMD)
		return (typical.family > 0x1a);
	return (typical.family == 6 || typical.family > 15);
}

int
x86_describe(struct x86_pmu *pmu, const char *name, struct fault *fault)
{
	struct cpus online = { 0 };

	if (!typical_by_name(name) && !typical_by_numbers(name))
		return (fail(fault, FAULT_PARAMS,
		    "unknown PMU \"%.60s\"; give the name of a core PMU, such "
		    "as p6, nhm, skx, spr, adl, amd64_k8_revg or "
		    "amd64_fam19h_zen4 (pmcd-events(7) has them all), or "
		    "vendor-family-model-stepping, as in GenuineIntel-6-55-4",
		    name));
	typical.model = x86_find_model(typical.vendor->vendor, typical.family,
	    typical.model_number, typical.stepping);
	if (!typical_is_plausible())
		return (fail(fault, FAULT_PARAMS,
		    "unknown PMU \"%.60s\": pmcd drives none of family %lu; "
		    "the family is decimal, and the model and stepping hex",
		    name, typical.family));
	for (int cpu = 0; cpu < typical_core_types(); cpu++)
		cpus_add(&online, cpu);
	x86_detect(pmu, typical_cpuid, &online);
	pmu->typical = true;
	return (0);
}

void
x86_describe_core_type(struct x86_pmu *pmu, uint32_t core_id)
{
	struct x86_core_type *types = pmu->core_types;
	int type = (core_id & CORE_ID_TYPE) == CORE_ID_E;

	if (!pmu->typical || pmu->model->uarch != &x86_architectural)
		return;
	types[0].name = x86_hybrid_names[0];
	if (type == 1 && types[1].core_id != 0 && types[1].core_id != core_id)
		type = 2;
	if (type == pmu->core_type_count) {
		types[pmu->core_type_count++] = types[0];
		types[type].name = x86_hybrid_names[type];
		types[type].cpus = (struct cpus){ 0 };
		cpus_add(&types[type].cpus, type);
	}
	types[type].core_id = core_id;
}
