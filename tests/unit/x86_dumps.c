/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Holds the daemon's and the module's detection against the CPUID of real CPUs.
 * The reference data has a dump for each, and a table of what Linux finds.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kmod/core/pmu.h"
#include "x86/model.h"
#include "x86/program.h"

#include "unit.h"

#define DUMPS "../shared/data/cpuid/"
#define LEAVES_MAX 128

/* The machine has one CPU of each kind in the dump. */
static struct leaf {
	int cpu;
	uint32_t number, subleaf, regs[4];
} leaves[LEAVES_MAX];
static size_t leaf_count;
static struct cpus online;
static int here;

static void
load_dump(const char *name)
{
	char path[256], line[256];
	FILE *file;
	int cpu = 0;

	snprintf(path, sizeof(path), DUMPS "%s.txt", name);
	assert_non_null(file = fopen(path, "r"));
	online = (struct cpus){ 0 };
	for (leaf_count = 0; fgets(line, sizeof(line), file) != NULL;) {
		struct leaf *leaf = &leaves[leaf_count];
		char *rest = line;

		if (strncmp(line, "cpu ", 4) == 0) {
			cpus_add(
			    &online, cpu = (int)strtol(line + 4, NULL, 10));
			continue;
		}
		assert_true(++leaf_count < LEAVES_MAX);
		leaf->cpu = cpu;
		leaf->number = strtoul(rest, &rest, 16);
		leaf->subleaf = strtoul(rest, &rest, 16);
		for (int i = 0; i < 4; i++)
			leaf->regs[i] = strtoul(rest, &rest, 16);
	}
	fclose(file);
}

static int
dump_cpuid(int cpu, uint32_t number, uint32_t subleaf, uint32_t regs[4])
{
	memset(regs, 0, 4 * sizeof(*regs));
	for (size_t i = 0; i < leaf_count; i++)
		if (leaves[i].cpu == (cpu == -1 ? here : cpu) &&
		    leaves[i].number == number && leaves[i].subleaf == subleaf)
			memcpy(regs, leaves[i].regs, sizeof(leaves[i].regs));
	return (0);
}

unsigned
pmk_os_cpu(void)
{
	return (here);
}

void
pmk_os_cpuid(uint32_t number, uint32_t subleaf, uint32_t regs[4])
{
	(void)dump_cpuid(here, number, subleaf, regs);
}

/* Every register exists, and holds a value. */
bool
pmk_os_try_rdmsr(uint32_t msr, uint64_t *value)
{
	(void)msr;
	*value = 1;
	return (true);
}

bool
pmk_os_try_wrmsr(uint32_t msr, uint64_t value)
{
	fail_msg("detection wrote %#jx to %#x", (uintmax_t)value, msr);
	return (false);
}

static void
assert_row(const char *expected, const char *name, int version,
    uint64_t counters, int width)
{
	char row[256];

	snprintf(row, sizeof(row), "%s\t%d\t%d\t0x%jx\t0x%jx\t%d\n", name, here,
	    version, (uintmax_t)(counters & COUNTERS_GENERAL),
	    (uintmax_t)(counters >> COUNTER_FIXED), width);
	assert_string_equal(row, expected);
}

/* The module must take every value that the daemon lets a client ask for. */
static void
assert_same_extras(const struct x86_pmu *pmu, const struct x86_core_type *core,
    const struct pmk_description *module)
{
	for (const struct x86_extra *row = core->uarch->extras; row->code != 0;
	     row++)
		assert_int_equal(module->extra_bits[__builtin_ctz(row->extra)],
		    row->bits != 0 ? row->bits : pmu->model->offcore);
}

/* Detection runs on the row's CPU, as the daemon may start on any. */
static void
check_row(const char *row)
{
	const struct x86_core_type *core;
	char name[128];
	struct pmk_pmu module;
	struct x86_pmu pmu;
	size_t length = strcspn(row, "\t");

	snprintf(name, sizeof(name), "%.*s", (int)length, row);
	here = (int)strtol(row + length, NULL, 10);
	load_dump(name);
	assert_int_equal(pmk_pmu_detect(&module), 0);
	assert_row(row, name, module.desc.version,
	    x86_from_module(module.desc.counters), module.desc.width);
	x86_detect(&pmu, dump_cpuid, &online);
	assert_int_equal(pmu.core_type_count, cpus_count(&online));
	assert_in_range(module.desc.kind, 0, pmu.core_type_count - 1);
	core = &pmu.core_types[module.desc.kind];
	assert_true(cpus_has(&core->cpus, here));
	assert_row(row, name, pmu.version, core->counters & ~core->unsafe,
	    core->width);
	assert_int_equal(core->select_bits & ~module.desc.select_bits, 0);
	assert_same_extras(&pmu, core, &module.desc);
	if (strstr(name, "Lakefield") == NULL)
		assert_int_equal(core->uarch->quirks & QUIRK_UNCHARTED, 0);
}

static void
real_cpus_are_detected_as_linux_does(void **state)
{
	FILE *file = fopen(DUMPS "expected.tsv", "r");
	char row[256];
	int rows = 0;

	(void)state;
	if (file == NULL) {
		print_message("needs the reference data in " DUMPS "\n");
		skip();
		return;
	}
	while (fgets(row, sizeof(row), file) != NULL)
		if (row[0] != '#') {
			check_row(row);
			rows++;
		}
	fclose(file);
	assert_true(rows >= 20);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(real_cpus_are_detected_as_linux_does),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
