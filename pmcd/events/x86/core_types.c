/* SPDX-License-Identifier: BSD-2-Clause */

/* Handles the events that only some of a hybrid CPU's core types count. */

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events/arch.h"
#include "events/sysfs.h"
#include "events/x86/core_types.h"

static arch_probe *probe;

void
arch_set_probe(arch_probe *function)
{
	probe = function;
}

const char *
core_type_pmu(const struct x86_pmu *pmu, int core_type, uint32_t *perf_type)
{
	uint64_t number;

	*perf_type = TYPE_RAW;
	if (pmu->typical ||
	    (pmu->core_type_count == 1 && pmu->model->e_core == NULL))
		return (pmu->core_types[core_type].name);
	/* A kernel that lacks a type's PMU counts it with the one before. */
	for (; core_type >= 0; core_type--)
		if (sysfs_read_number(SYSFS_PMUS, x86_hybrid_names[core_type],
			"type", NULL, &number) == 0) {
			*perf_type = number;
			return (x86_hybrid_names[core_type]);
		}
	return ("cpu");
}

void
core_types_drop_absent(const struct x86_pmu *pmu, struct encoding *encoding)
{
	unsigned types = encoding_core_types(encoding), absent = 0;

	if (probe == NULL || pmu->typical || (types & (types - 1)) == 0)
		return;
	for (int type = 0; type < pmu->core_type_count; type++) {
		struct encoding alone = { .class = EVENT_CORE,
			.flags = ENC_USER };

		alone.codes[type] = encoding->codes[type];
		if ((alone.codes[type].traits & CODE_UNKNOWN) != 0 &&
		    probe(&alone) != NULL)
			absent |= 1U << type;
	}
	for (int type = 0; type < pmu->core_type_count && absent != types;
	     type++)
		if ((absent >> type & 1) != 0)
			encoding->codes[type] = (struct code){ 0 };
}

int
arch_limit_core_types(
    struct event_spec *spec, unsigned types, bool rename, struct fault *fault)
{
	const struct x86_pmu *pmu = x86_host();
	char pmus[48] = "", *name;

	assert(types != 0);
	if (types == (1U << pmu->core_type_count) - 1)
		return (0);
	free(spec->cpus);
	if ((spec->cpus = calloc(1, sizeof(*spec->cpus))) == NULL)
		return (fail_memory(fault));
	for (int type = 0; type < pmu->core_type_count; type++) {
		if ((types >> type & 1) == 0) {
			spec->encoding.codes[type] = (struct code){ 0 };
			continue;
		}
		CPUS_FOREACH(cpu, &pmu->core_types[type].cpus)
			cpus_add(spec->cpus, cpu);
		strlcat(pmus, pmus[0] != '\0' ? "+" : "", sizeof(pmus));
		strlcat(pmus, pmu->core_types[type].name, sizeof(pmus));
	}
	if (!rename)
		return (0);
	if (asprintf(&name, "%s/%s/", pmus, spec->name) == -1)
		return (fail_memory(fault));
	free(spec->name);
	spec->name = name;
	return (0);
}
