/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds which of the installed libpfm4's PMUs is a core type's. */

#include <cpuid.h>
#include <string.h>

#include "events/libpfm_load.h"
#include "events/x86/catalogue.h"
#include "x86/model.h"

#define ARCHITECTURAL "ix86arch" /* the built-in catalogue has its events */

/* libpfm4 runs CPUID itself, and so knows nothing of a made-up machine. */
static bool
is_this_machine(const struct x86_pmu *pmu)
{
	static unsigned signature; /* CPUID is slow in a virtual machine */
	unsigned b, c, d;

	if (signature == 0 && !__get_cpuid(1, &signature, &b, &c, &d))
		return (false);
	return (!pmu->typical && pmu->signature == signature);
}

/* A hybrid CPU's PMUs have its name and then the core's, as in "adl_grt". */
static bool
has_name_of(const struct libpfm_core *core, const struct x86_pmu *pmu)
{
	size_t length = strlen(pmu->name);

	if (pmu->model->e_core != NULL)
		return (strncmp(core->name, pmu->name, length) == 0 &&
		    core->name[length] == '_');
	/* Alder Lake-N is Alder Lake's E-cores alone. */
	return (
	    strcmp(core->name,
		strcmp(pmu->name, "adl_n") == 0 ? "adl_grt" : pmu->name) == 0);
}

/* Nothing in libpfm4 tells two kinds of E-core apart. */
static bool
suits(const struct libpfm_core *core, const struct x86_pmu *pmu, int core_type)
{
	if (pmu->core_type_count == 1 && pmu->model->e_core == NULL)
		return (true);
	if (core_type == 0)
		return (!core->e_core);
	return (core->e_core && pmu->core_type_count == 2);
}

/* pmcd's name for the CPU comes first, and then libpfm4's own detection. */
const char *
libpfm_pmu(const struct x86_pmu *pmu, int core_type)
{
	const struct libpfm_core *core;
	const char *detected = NULL;

	if (pmu->vendor == X86_OTHER)
		return (NULL);
	for (size_t n = 0; (core = libpfm_core(n)) != NULL; n++) {
		if (!suits(core, pmu, core_type) ||
		    strcmp(core->name, ARCHITECTURAL) == 0)
			continue;
		if (has_name_of(core, pmu))
			return (core->name);
		if (core->present && detected == NULL)
			detected = core->name;
	}
	return (detected != NULL && is_this_machine(pmu) ? detected : NULL);
}
