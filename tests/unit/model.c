/* SPDX-License-Identifier: BSD-2-Clause */

/* The PMU model is only worth having while it is strict. */

#include "tests/sim/model/pmu.h"
#include "unit.h"

#define COUNT_USER 0x410000
#define INTERRUPT 0x100000

static const uint64_t step[PMU_SIGNALS] = { [PMU_INSTRUCTIONS] = 3,
	[PMU_CYCLES] = 2,
	[PMU_FLOPS] = 5,
	[PMU_OFFCORE] = 7,
	[PMU_OTHER] = 11 };

static void
write_ok(struct pmu *pmu, uint32_t msr, uint64_t value)
{
	assert_true(pmu_wrmsr(pmu, 0, msr, value));
}

static uint64_t
read_ok(struct pmu *pmu, uint32_t msr)
{
	uint64_t value;

	assert_true(pmu_rdmsr(pmu, 0, msr, &value));
	return (value);
}

static void
bad_writes_fault(void **state)
{
	static const struct {
		const char *model;
		uint32_t msr;
		uint64_t value;
	} cases[] = {
		{ "skx", 0x186, 1 << 19 },	     /* pin control */
		{ "skx", 0x18a, 0 },		     /* a fifth counter */
		{ "skx", 0x4c1, UINT64_C(1) << 48 }, /* beyond the width */
		{ "skx,narrow", 0x4c1, 0 },	     /* no full-width alias */
		{ "skx", 0x38e, 0 },		     /* read only */
		{ "skx", 0x38f, UINT64_C(1) << 35 }, /* a fourth fixed one */
		{ "skx", 0x1a6, 0x1000 },	     /* reserved */
		{ "skx,version=3", 0x391, 0 },	     /* status set is v4 */
		{ "icx", 0x186, 1 << 21 },	     /* AnyThread withdrawn */
		{ "hsw", 0x186, UINT64_C(1) << 33 }, /* counter 2 only */
		{ "nhm", 0x1a7, 0 },		     /* one offcore register */
		{ "coreduo", 0x38f, 0 },	     /* no global control */
		{ "p6", 0x187, 1 << 22 },	     /* one enable bit */
		{ "k8g", 0xc0010000, UINT64_C(1) << 32 }, /* 8-bit events */
		{ "k10c", 0xc0010200, 0 },		  /* legacy only */
		{ "zen2", 0xc0000301, 0 },		  /* not PerfMonV2 */
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct pmu *pmu = pmu_create(cases[i].model, 1);

		assert_false(pmu_wrmsr(pmu, 0, cases[i].msr, cases[i].value));
		assert_int_equal(pmu_record(pmu)->faults, 1);
		pmu_destroy(pmu);
	}
}

static void
narrow_writes_sign_extend(void **state)
{
	struct pmu *pmu = pmu_create("core2", 1);

	(void)state;
	write_ok(pmu, 0xc1, 0x1280000000);
	assert_int_equal(read_ok(pmu, 0xc1), 0xff80000000);
	write_ok(pmu, 0xc1, 0x127fffffff);
	assert_int_equal(read_ok(pmu, 0xc1), 0x7fffffff);
	pmu_destroy(pmu);
}

static void
amd_ignores_the_top_of_a_counter(void **state)
{
	struct pmu *pmu = pmu_create("zen4", 1);

	(void)state;
	write_ok(pmu, 0xc0010201, 0xabcd123456789abc);
	assert_int_equal(read_ok(pmu, 0xc0010201), 0x123456789abc);
	pmu_destroy(pmu);
}

/* Of 255 slots, 51 retire, 34 are wasted, 68 starve and 102 stall. */
static uint64_t
metrics_after(const char *model, uint64_t slots, uint64_t saved)
{
	static const uint64_t work[PMU_SIGNALS] = { [PMU_SLOTS] = 255,
		[PMU_UOPS] = 51,
		[PMU_FRONTEND_SLOTS] = 68,
		[PMU_BACKEND_SLOTS] = 102,
		[PMU_STORES] = 1,
		[PMU_RECOVERY_CYCLES] = 2,
		[PMU_L1I_MISSES] = 3,
		[PMU_L1D_MISSES] = 4 };
	struct pmu *pmu = pmu_create(model, 1);
	uint64_t metrics;

	write_ok(pmu, 0x30c, slots);
	write_ok(pmu, 0x329, saved);
	assert_int_equal(read_ok(pmu, 0x329), saved);
	write_ok(pmu, 0x38d, 0x2000);
	write_ok(pmu, 0x38f, UINT64_C(1) << 48 | UINT64_C(1) << 35);
	pmu_run(pmu, 0, PMU_USER, work, 10);
	metrics = read_ok(pmu, 0x329);
	pmu_destroy(pmu);
	return (metrics);
}

static void
perf_metrics_go_on_from_what_is_restored(void **state)
{
	(void)state;
	assert_int_equal(metrics_after("icx", 0, 0), 0x66442233);
	assert_int_equal(metrics_after("spr", 0, 0), 0x100c080166442233);
	/* As many slots again had all retired. */
	assert_int_equal(metrics_after("icx", 2550, 0xff), 0x33221199);
}

static void
selects_count_what_they_say(void **state)
{
	static const struct {
		const char *model;
		int counter;
		uint64_t select, count, misuses;
	} cases[] = {
		{ "skx", 0, COUNT_USER | 0xc0, 30, 0 },
		{ "skx", 0, 0x4200c0, 0, 0 },		      /* kernel only */
		{ "skx", 0, 0x0100c0, 0, 0 },		      /* not enabled */
		{ "skx", 0, COUNT_USER | 0x020000c0, 10, 0 }, /* threshold */
		{ "skx", 0, COUNT_USER | 0x038000c0, 20, 0 }, /* inverted */
		{ "skx", 0, COUNT_USER | 0x01b7, 0, 0 }, /* no offcore value */
		{ "skx", 0, COUNT_USER | 0x0300, 0, 1 }, /* a pseudo code */
		{ "skx,tfa", 3, COUNT_USER | 0xc0, 0, 1 },
		{ "snb", 2, COUNT_USER | 0x0148, 110, 0 },
		{ "snb", 1, COUNT_USER | 0x0148, 0, 1 },
		{ "fam15h", 3, COUNT_USER | 0x76, 0, 1 },
		{ "zen2", 0, COUNT_USER | 0xff03, 0, 1 }, /* not merged */
		{ "zen2", 0, COUNT_USER | 0x100000000c0, 0, 0 }, /* guest */
		{ "zen4", 0, COUNT_USER | 0xc0, 0, 0 }, /* no global enable */
		{ "skx,firmware=1", 1, COUNT_USER | 0xc0, 30, 1 },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct pmu *pmu = pmu_create(cases[i].model, 1);
		int n = cases[i].counter;

		write_ok(pmu, pmu_select_msr(pmu, 0, n), cases[i].select);
		pmu_run(pmu, 0, PMU_USER, step, 10);
		assert_int_equal(
		    read_ok(pmu, pmu_counter_msr(pmu, 0, n)), cases[i].count);
		assert_int_equal(pmu_record(pmu)->misuses, cases[i].misuses);
		pmu_destroy(pmu);
	}
}

static void
every_family_interrupts_at_the_wrap(void **state)
{
	(void)state;
	for (int i = 0; pmu_family_name(i) != NULL; i++) {
		struct pmu *pmu = pmu_create(pmu_family_name(i), 1);
		uint32_t counter = pmu_counter_msr(pmu, 0, 0);

		pmu_poke(pmu, 0, 0xc0000301, 1); /* where there is one */
		write_ok(pmu, counter, (UINT64_C(1) << 48) - 100);
		write_ok(pmu, pmu_select_msr(pmu, 0, 0),
		    COUNT_USER | INTERRUPT | 0xc0);
		assert_int_equal(
		    pmu_repeats_to_interrupt(pmu, 0, PMU_USER, step), 34);
		pmu_run(pmu, 0, PMU_USER, step, 33);
		assert_false(pmu_take_interrupt(pmu, 0));
		pmu_run(pmu, 0, PMU_USER, step, 1);
		assert_true(pmu_take_interrupt(pmu, 0));
		assert_int_equal(read_ok(pmu, counter), 2);
		pmu_destroy(pmu);
	}
}

static void
a_leaf_above_the_highest_gives_another(void **state)
{
	struct pmu *pmu = pmu_create("core2", 1);
	uint32_t highest[4] = { 0 }, above[4] = { 0 };

	(void)state;
	pmu_cpuid(pmu, 0, 0xa, 0, highest);
	pmu_cpuid(pmu, 0, 0x1a, 0, above);
	assert_int_equal(highest[0], 0x07280202);
	assert_memory_equal(above, highest, sizeof(highest));
	pmu_destroy(pmu);
}

/* Counts 3,000 instructions, three at a time, with an overflow each 300. */
static void
assert_faulty(const char *model, uint64_t count, int interrupts)
{
	const uint64_t start = (UINT64_C(1) << 48) - 300;
	struct pmu *pmu = pmu_create(model, 1);

	write_ok(pmu, 0x186, COUNT_USER | 0xc0);
	write_ok(pmu, 0x187, COUNT_USER | INTERRUPT | 0xc0);
	for (int i = 0; i < 1000; i++) {
		if (i % 100 == 0)
			write_ok(pmu, 0x4c2, start);
		pmu_run(pmu, 0, PMU_USER, step, 1);
		interrupts -= pmu_take_interrupt(pmu, 0);
	}
	assert_int_equal(read_ok(pmu, 0x4c1), count);
	assert_int_equal(interrupts, 0);
	pmu_destroy(pmu);
}

static void
faults_do_what_they_say(void **state)
{
	(void)state;
	assert_faulty("skx", 3000, 10);
	assert_faulty("skx,dead=0", 0, 10);
	assert_faulty("skx,dead=1", 3000, 0);
	assert_faulty("skx,lost-pmi=5", 3000, 8);
	assert_faulty("skx,percent=10", 300, 0);
}

static void
bad_specifications_are_refused(void **state)
{
	(void)state;
	assert_null(pmu_create("z80", 1));
	assert_null(pmu_create("skx,firmware=4", 1));
	assert_null(pmu_create("skx,wide", 1));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_writes_fault),
		cmocka_unit_test(narrow_writes_sign_extend),
		cmocka_unit_test(amd_ignores_the_top_of_a_counter),
		cmocka_unit_test(perf_metrics_go_on_from_what_is_restored),
		cmocka_unit_test(selects_count_what_they_say),
		cmocka_unit_test(every_family_interrupts_at_the_wrap),
		cmocka_unit_test(a_leaf_above_the_highest_gives_another),
		cmocka_unit_test(faults_do_what_they_say),
		cmocka_unit_test(bad_specifications_are_refused),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
