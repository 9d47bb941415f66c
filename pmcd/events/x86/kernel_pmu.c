/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds what the kernel makes of a hybrid CPU's core types. */

#include "events/resolver.h"
#include "events/sysfs.h"
#include "events/x86/kernel_pmu.h"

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
