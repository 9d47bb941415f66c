/* SPDX-License-Identifier: BSD-2-Clause */

/* Building a model from its specification, and the state that it starts in. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "state.h"

#define VERSIONS (V1 | V2 | V3 | V4 | V5 | V6)

/* clang-format off */
const char *const pmu_signal_names[PMU_SIGNALS] = {
	"instructions", "branches", "branch-misses", "conditionals", "calls",
	"returns", "loads", "stores", "l1d-misses", "l1i-misses", "dtlb-misses",
	"itlb-misses", "cache-references", "cache-misses", "multiplies",
	"divides", "flops", "cycles", "ref-cycles", "bus-cycles",
	"frontend-stalls", "backend-stalls", "recovery-cycles", "uops",
	"uops-issued", "slots", "frontend-slots", "backend-slots", "offcore",
	"memory-reads", "memory-writes", "other"
};
/* clang-format on */

const char *
pmu_family_name(int index)
{
	return (families[index].name);
}

/* Whether an option is the prefix, then a number in the range. */
static bool
is_number(
    const char *option, const char *prefix, int least, int most, int *number)
{
	size_t length = strlen(prefix);
	char *end;
	long value;

	if (strncmp(option, prefix, length) != 0)
		return (false);
	value = strtol(option + length, &end, 10);
	*number = (int)value;
	return (end > option + length && *end == '\0' && value >= least &&
	    value <= most);
}

static bool
apply_option(struct pmu *pmu, struct family *family, const char *option)
{
	int n;

	if (is_number(option, "counters=", 2, 8, &n)) {
		family->counters = n;
	} else if (is_number(option, "version=", 2, 5, &n)) {
		family->traits &= ~VERSIONS;
		family->traits |= VERSIONS & ((V1 << n) - 1);
	} else if (is_number(option, "missing=", 0, 7, &n)) {
		pmu->missing |= 1U << n;
	} else if (is_number(
		       option, "firmware=", 0, family->counters - 1, &n)) {
		pmu->firmware |= BIT(n);
	} else if (is_number(option, "firmware=F", 0, family->fixed - 1, &n)) {
		pmu->firmware |= GLOBAL_FIXED(n);
	} else if (is_number(option, "dead=", 0, family->counters - 1, &n)) {
		pmu->dead |= BIT(n);
	} else if (is_number(option, "dead=F", 0, family->fixed - 1, &n)) {
		pmu->dead |= GLOBAL_FIXED(n);
	} else if (is_number(option, "lost-pmi=", 1, 1000, &n)) {
		pmu->lost_pmi = n;
	} else if (is_number(option, "percent=", 0, 200, &n)) {
		pmu->percent = n;
	} else if (strcmp(option, "narrow") == 0) {
		family->traits &= ~FULL_WIDTH;
	} else if (strcmp(option, "no-e-cores") == 0) {
		family->e_core = family->low_power = NULL;
	} else if (strcmp(option, "smt") == 0) {
		family->traits |= SMT;
	} else if (strcmp(option, "tfa") == 0) {
		family->traits |= TSX | FORCE_ABORT;
	} else if (strcmp(option, "ibs") == 0 && family->family >= 0x10) {
		family->traits |= IBS;
	} else if (strcmp(option, "hyperv") == 0) {
		family->traits |= HYPER_V;
	} else if (strcmp(option, "writes=refused") == 0) {
		pmu->writes = PMU_WRITES_REFUSED;
	} else if (strcmp(option, "writes=dropped") == 0) {
		pmu->writes = PMU_WRITES_DROPPED;
	} else {
		return (false);
	}
	return (true);
}

static struct family
family_of(const struct family *chip, int cpu)
{
	struct family own;

	if (chip->e_core == NULL || cpu % 2 == 0)
		return (*chip);
	own = chip->low_power != NULL && cpu % 4 == 3 ? *chip->low_power :
							*chip->e_core;
	own.name = chip->name;
	own.family = chip->family;
	own.model = chip->model;
	own.stepping = chip->stepping;
	own.traits |= chip->traits & ~(METRICS | METRICS_2);
	return (own);
}

static bool
configure(struct pmu *pmu, const char *specification)
{
	const struct family *row = families;
	struct family family;
	char copy[128], *rest = copy, *word;

	snprintf(copy, sizeof(copy), "%s", specification);
	word = strsep(&rest, ",");
	while (row->name != NULL && strcmp(row->name, word) != 0)
		row++;
	if (row->name == NULL)
		return (false);
	family = *row;
	while ((word = strsep(&rest, ",")) != NULL)
		if (!apply_option(pmu, &family, word))
			return (false);
	for (int cpu = 0; cpu < pmu->cpus; cpu++) {
		pmu->core[cpu].family = family_of(&family, cpu);
		pmu_reset(pmu, cpu);
	}
	return (true);
}

struct pmu *
pmu_create(const char *specification, int cpus)
{
	struct pmu *pmu = calloc(1, sizeof(*pmu) + cpus * sizeof(struct core));

	if (pmu == NULL)
		return (NULL);
	pmu->cpus = cpus;
	pmu->percent = 100;
	if (!configure(pmu, specification)) {
		free(pmu);
		return (NULL);
	}
	return (pmu);
}

void
pmu_destroy(struct pmu *pmu)
{
	free(pmu);
}

void
pmu_reset(struct pmu *pmu, int cpu)
{
	struct core *core = &pmu->core[cpu];

	*core = (struct core){ .family = core->family };
	/* Fast strings, a PMU, no branch trace store and no PEBS. */
	core->misc_enable = BIT(0) | BIT(7) | BIT(11) | BIT(12);
	if (has(core, V2))
		core->enable = BITS(core->family.counters);
	if (has(core, V2) || has(core, PERFMON_V2))
		core->enable |= pmu->firmware;
	core->held = pmu->firmware;
	for (int n = 0; n < core->family.counters; n++)
		if (pmu->firmware & BIT(n))
			core->select[n] = pmu_event_bits(pmu, cpu, PMU_CYCLES) |
			    SELECT_USER | SELECT_KERNEL | SELECT_ENABLE;
	for (int n = 0; n < core->family.fixed; n++)
		if (pmu->firmware & GLOBAL_FIXED(n))
			core->fixed_control |= (FIXED_KERNEL | FIXED_USER)
			    << 4 * n;
}

struct core *
pmu_sibling(struct pmu *pmu, int cpu)
{
	if (!has(&pmu->core[cpu], SMT) || (cpu ^ 1) >= pmu->cpus)
		return (NULL);
	return (&pmu->core[cpu ^ 1]);
}

bool
pmu_masks_lvt(const struct pmu *pmu)
{
	return (has(&pmu->core[0], INTEL));
}

bool
pmu_is_programmed(const struct pmu *pmu, int cpu)
{
	uint64_t bits =
	    pmu->core[cpu].fixed_control | pmu->package.clock_control;

	for (int n = 0; n < GENERAL_MAX; n++)
		bits |= pmu->core[cpu].select[n];
	for (int n = 0; n < PACKAGE_MAX; n++)
		bits |= pmu->package.select[n];
	return (bits != 0 || ibs_is_programmed(&pmu->core[cpu]));
}

void
pmu_set_writes(struct pmu *pmu, enum pmu_writes writes)
{
	pmu->writes = writes;
}

const struct pmu_record *
pmu_record(const struct pmu *pmu)
{
	return (&pmu->record);
}

void
pmu_misuse(struct pmu *pmu, int cpu, const char *what, int counter)
{
	pmu->record.misuses++;
	snprintf(pmu->record.last, sizeof(pmu->record.last),
	    "CPU %d counter %d: %s", cpu, counter, what);
}
