/* SPDX-License-Identifier: BSD-2-Clause */

/* Gives neutral code an x86 PMU's names and its limits on sampling. */

#include <stdio.h>
#include <string.h>

#include "events/arch.h"
#include "kmod/abi.h"
#include "proto/value.h"
#include "x86/encode.h"
#include "x86/ibs.h"

/* The minimum prevents interrupt storms; errata ask only for 32 or 128. */
static const struct periods of_counters = { PERIOD_RARE, PMK_PERIOD_MIN,
	PMK_PERIOD_MAX, 1 };

/* Errata BDM11 and BDM55: the low six bits of the period must be 0. */
#define BROADWELL_EVENT 0x01c0
static const struct periods of_broadwell = { 2000000, 1024,
	PMK_PERIOD_MAX & ~63ULL, 64 };

/* An aborted transaction undoes its overflow, which then happens again. */
static const struct periods of_checkpoints = { INT32_MAX, INT32_MAX,
	PMK_PERIOD_MAX, 1 };

/* Instructions and cycles, by Intel's, AMD's and the pseudo codes. */
static const uint16_t common_events[] = { 0x00c0, 0x01c0, 0x003c, 0x013c,
	0x0076, 0x0100, 0x0200, 0x0300, 0x0400 };

static struct arch_pmu
names_of(const struct x86_pmu *pmu)
{
	struct arch_pmu names = { .name = pmu->name, .title = pmu->title };

	strlcpy(names.id, pmu->id, sizeof(names.id));
	return (names);
}

struct arch_pmu
arch_host_pmu(void)
{
	return (names_of(x86_host()));
}

int
arch_find_pmu(const char *name, struct arch_pmu *found, struct fault *fault)
{
	struct x86_pmu pmu;

	if (x86_describe(&pmu, name, fault) == -1)
		return (-1);
	*found = names_of(&pmu);
	return (0);
}

bool
arch_is_foreign_pmu(const char *name)
{
	return (arch_name_is_arm(name));
}

int
arch_find_core_type(uint32_t core_id, const char **name)
{
	const struct x86_pmu *pmu = x86_host();

	for (int type = 0; type < pmu->core_type_count; type++) {
		if (pmu->core_types[type].core_id != core_id)
			continue;
		if (name != NULL)
			*name = pmu->core_types[type].name;
		return (type);
	}
	return (-1);
}

const char *
arch_hybrid_pmu(int core_type)
{
	return (x86_hybrid_names[core_type]);
}

const char *
arch_precision_obstacle(void)
{
	const struct x86_pmu *pmu = x86_host();
	static char why[FAULT_MESSAGE_MAX];

	/* The kernel gives AMD's precise events to IBS. */
	if (pmu->ibs || pmu->pebs_obstacle == NULL)
		return (NULL);
	snprintf(why, sizeof(why), "precise samples need PEBS, and %s; drop :p",
	    pmu->pebs_obstacle);
	return (why);
}

struct periods
arch_periods(const struct code *code)
{
	const struct x86_pmu *pmu = x86_host();
	struct periods periods = of_counters;

	if (code_is_ibs(code))
		return (ibs_periods(pmu, code_ibs_unit(code)));
	if (pmu->vendor == X86_INTEL && (code->select & INTEL_IN_TX_CP) != 0)
		return (of_checkpoints);
	if (strncmp(pmu->name, "bdw", strlen("bdw")) == 0 &&
	    (code->select & SELECT_CODE) == BROADWELL_EVENT)
		return (of_broadwell);
	for (size_t i = 0; i < nitems(common_events); i++)
		if (code->select == common_events[i])
			periods.usual = PERIOD_COMMON;
	return (periods);
}
