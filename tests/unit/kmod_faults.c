/* SPDX-License-Identifier: BSD-2-Clause */

/* The module among other owners, late interrupts and failures. */

#include "tests/unit/kmod.h"

#define THEIRS 0x4100c4

static const char *const models[] = { "p6", "core2", "nhm", "skx", "k10c",
	"zen2", "zen4" };
#define MODELS (sizeof(models) / sizeof(models[0]))

static uint64_t
changes(void)
{
	struct pmk_info info;

	MUST(PMK_INFO, &info);
	return (info.changes);
}

static void
held_counters_are_left_alone(void **state)
{
	uint64_t select, control, fixed;

	(void)state;
	load("skx,firmware=0,firmware=F1");
	select = peek(0, 0x186);
	control = peek(0, 0x38f);
	fixed = peek(0, 0x38d);
	acquire();
	assert_int_equal(describe(0).held, 1 | 2 << PMK_FIXED);
	count_on(0, 0, USER_INSTRUCTIONS());
	sim_advance(MS);
	count_on(0, PMK_FIXED, USER_INSTRUCTIONS(.slot = 1));
	sim_execute(0, PMU_USER, 1000);
	assert_int_equal(read_cpus(1).slots[0].running_ns, 0);
	assert_int_equal(read_cpus(1).slots[1].count, 1000);
	MUST(PMK_RELEASE, NULL);
	assert_int_equal(peek(0, 0x186), select);
	assert_int_equal(peek(0, 0x38f), control);
	assert_int_equal(peek(0, 0x38d), fixed);
	finish();
}

static void
a_stolen_counter_is_given_up(void **state)
{
	(void)state;
	for (size_t m = 0; m < MODELS; m++) {
		uint64_t before;
		uint32_t msr;

		start(models[m]);
		keep_busy();
		msr = pmu_select_msr(sim.pmu, 0, 0);
		count_on(0, 0, USER_INSTRUCTIONS());
		sim_advance(MS);
		read_cpus(1);
		before = changes();
		pmu_poke(sim.pmu, 0, msr, THEIRS);
		pmu_poke(sim.pmu, 0, pmu_counter_msr(sim.pmu, 0, 0), 12345);
		sim_advance(MS);
		assert_int_equal(read_cpus(1).slots[0].count, MS);
		assert_int_equal(read_cpus(1).slots[0].running_ns, MS);
		assert_int_equal(read_cpus(2).slots[0].running_ns, 2 * MS);
		assert_true(
		    changes() > before && (describe(0).stolen & 1) != 0);
		count_on(0, 0, USER_INSTRUCTIONS(.slot = 1));
		MUST(PMK_RELEASE, NULL);
		assert_int_equal(peek(0, msr), THEIRS);
		finish();
	}
}

static void
a_counter_that_is_switched_off_is_given_up_and_cleared(void **state)
{
	(void)state;
	start("skx");
	count_on(0, 0, USER_INSTRUCTIONS());
	pmu_poke(sim.pmu, 0, 0x38f, 0);
	sim_advance(MS);
	assert_int_equal(read_cpus(1).slots[0].running_ns, 0);
	assert_false(pmu_is_programmed(sim.pmu, 0));
	finish();
}

static void
a_pmu_that_cannot_be_had_is_refused(void **state)
{
	uint32_t version = PMK_VERSION;

	(void)state;
	for (size_t m = 0; m < MODELS; m++) {
		load(models[m]);
		sim.perf_has_pmu = true;
		assert_int_equal(request(PMK_ACQUIRE, &version), EBUSY);
		sim.perf_has_pmu = false;
		pmu_set_writes(sim.pmu, PMU_WRITES_DROPPED);
		assert_int_equal(request(PMK_ACQUIRE, &version), EIO);
		pmu_set_writes(sim.pmu, PMU_WRITES_REFUSED);
		assert_int_equal(request(PMK_ACQUIRE, &version), EIO);
		assert_int_equal(sim.reservations, 0);
		pmu_set_writes(sim.pmu, PMU_WRITES_WORK);
		acquire();
		sim_shutdown();
	}
}

/* There any number of interrupts can be late, for a tenth of a second. */
static void
wait_out_amd(void)
{
	if (pmu_masks_lvt(sim.pmu))
		return;
	for (int i = 0; i < 3; i++) {
		sim_advance(30 * MS);
		assert_true(sim_nmi(0));
	}
	sim_advance(11 * MS);
}

static void
late_pmis_are_claimed_and_other_nmis_are_not(void **state)
{
	(void)state;
	for (size_t m = 0; m < MODELS; m++) {
		start(models[m]);
		count_on(0, 0, USER_INSTRUCTIONS(.period = 1000));
		sim_execute(0, PMU_USER, 1500);
		assert_int_equal(sim.nmis, 1);
		wait_out_amd();
		assert_false(sim_nmi(0));

		sim.cpus[0].nmi_held = true;
		sim_execute(0, PMU_USER, 600);
		assert_int_equal(read_cpus(1).slots[0].overflows, 2);
		pmk_close();
		assert_true(sim_nmi(0));
		wait_out_amd();
		assert_false(sim_nmi(0));
		assert_false(sim.cpus[0].lvt_masked);
		sim.unknown_nmis = 0;
		finish();
	}
}

/* The sanitizers watch the ends of the ring. */
static void
a_corrupt_ring_index_does_no_harm(void **state)
{
	static const int64_t offsets[] = { 1, -1, 4096, -4095, -4097, INT64_MIN,
		INT64_MAX, -24 };
	struct pmk_ring *ring;
	uint64_t head = 0;

	(void)state;
	start("skx");
	ring = ring_new(0, 4096);
	count_on(0, 0, USER_INSTRUCTIONS(.period = 1000));
	for (size_t i = 0; i < sizeof(offsets) / sizeof(offsets[0]); i++) {
		bool sane = offsets[i] <= 0 && offsets[i] > -4000;

		ring->tail = head + offsets[i];
		ring->head = ring->lost = ~0ULL;
		sim_execute(0, PMU_USER, 200000);
		sim_advance(100 * MS);
		if (sane)
			assert_in_range(ring->head, head + 4000, head + 4096);
		else
			assert_int_equal(ring->head, ~0ULL);
		head = sane ? ring->head : head;
		assert_in_range(ring->lost, 1, 200 * (i + 1));
	}
	finish();
}

static void
a_storm_is_throttled_and_still_counted(void **state)
{
	(void)state;
	start("zen4");
	keep_busy();
	count_on(0, 0, USER_INSTRUCTIONS(.period = 1000));
	sim_advance(100 * MS);
	assert_int_equal(read_cpus(1).slots[0].overflows, 100000);
	assert_in_range(sim.nmis, 2 * 5000, 2 * 13000);
	finish();
}

static int
set_up_all(void)
{
	struct pmk_slice slice = slice_of(0, USER_INSTRUCTIONS());
	struct pmk_context context = { 0 };
	struct pmk_view view = { .tid = 7, .nslots = 1 };
	int error;

	if ((error = request(PMK_CONTEXT, &context)) != 0 ||
	    (error = try_program(context.id, &slice, 1)) != 0)
		return (error);
	move_process(7, 0, context.id);
	return (request(PMK_VIEW, &view));
}

static void
each_allocation_may_fail(void **state)
{
	int error, nth = 0;

	(void)state;
	do {
		start("skx");
		sim_switch(0, sim_spawn(7, 7));
		sim.failing_allocation = ++nth;
		error = set_up_all();
		assert_true(error == 0 || error == ENOMEM || error == ESRCH);
		sim.failing_allocation = 0;
		finish();
	} while (error != 0);
	assert_true(nth > 5);
}

static uint32_t
pick(uint64_t *seed, uint32_t limit)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return ((*seed >> 33) % limit);
}

/* Slot 0 is always on.  Slots 1 and 2 take turns to sample the module too. */
static void
replan(uint64_t *seed, uint32_t context)
{
	struct pmk_slice slices[2];

	for (int i = 0; i < 2; i++) {
		int counter = pick(seed, 2);

		slices[i] = slice_of(counter, USER_INSTRUCTIONS());
		slice_add(&slices[i], 1 - counter,
		    (struct pmk_setting){
			.select = INSTRUCTIONS | IN_USER | IN_KERNEL,
			.period = 1000 + pick(seed, 3000),
			.slot = 1 + i,
			.flags = pick(seed, 2) });
	}
	program(context, slices, 1 + pick(seed, 2));
}

static void
churn(const char *model, uint64_t seed)
{
	uint64_t cpus_truth = 0, tasks_truth = 0;
	struct sim_task *tasks[4] = { NULL };
	uint32_t contexts[3] = { 0 };

	start(model);
	ring_new(0, 4096);
	sim.access_cost = 150;
	for (int i = 0; i < 3; i++) {
		replan(&seed, contexts[i] = i == 0 ? 0 : context_new(0, 0, 0));
		tasks[i] = sim_spawn(7 + i, 7 + i);
		move_process(7 + i, 0, contexts[i]);
	}
	for (int i = 0; i < 3000; i++) {
		uint32_t cpu = pick(&seed, 2), n = pick(&seed, 3000);
		uint32_t from = 1 + pick(&seed, 2);

		sim_switch(cpu, tasks[pick(&seed, 4)]);
		sim_execute(cpu, PMU_USER, n);
		sim_advance(pick(&seed, MS / 2));
		cpus_truth += n;
		if (n % 8 == 0)
			replan(&seed, contexts[pick(&seed, 3)]);
		else if (n % 8 == 1)
			move_process(
			    8 + cpu, contexts[from], contexts[3 - from]);
		else if (n % 8 == 2)
			assert_int_equal(
			    read_cpus(3).slots[0].count, cpus_truth);
	}
	for (int i = 1; i < 3; i++)
		tasks_truth += tasks[i]->truth[PMU_USER][PMU_INSTRUCTIONS];
	assert_int_equal(read_context(contexts[1]).slots[0].count +
		read_context(contexts[2]).slots[0].count,
	    tasks_truth);
	assert_true(sim.nmis > 1000);
	finish();
}

/* Each register access takes time, so PMIs cut into the module everywhere. */
static void
counts_stay_exact_under_random_churn(void **state)
{
	(void)state;
	for (size_t m = 0; m < MODELS; m++)
		for (uint64_t seed = 1; seed <= 3; seed++)
			churn(models[m], seed);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(held_counters_are_left_alone),
		cmocka_unit_test(a_stolen_counter_is_given_up),
		cmocka_unit_test(
		    a_counter_that_is_switched_off_is_given_up_and_cleared),
		cmocka_unit_test(a_pmu_that_cannot_be_had_is_refused),
		cmocka_unit_test(late_pmis_are_claimed_and_other_nmis_are_not),
		cmocka_unit_test(a_corrupt_ring_index_does_no_harm),
		cmocka_unit_test(a_storm_is_throttled_and_still_counted),
		cmocka_unit_test(each_allocation_may_fail),
		cmocka_unit_test(counts_stay_exact_under_random_churn),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
