/* SPDX-License-Identifier: BSD-2-Clause */

/* What the module refuses of sampling, and the samples that it must skip. */

#include "tests/unit/kmod.h"
#include "tests/unit/random.h"

#define COUNT_OPS (1ULL << 19)
#define L3_MISSES (1ULL << 16)

static void
unsound_settings_are_refused(void **state)
{
	static const struct {
		const char *model;
		int unit, error;
		struct pmk_setting setting;
	} cases[] = {
		{ "zen2", 0, 0, { .period = 250000, .flags = PMK_TIMED } },
		{ "zen2", 0, EINVAL, { .flags = PMK_TIMED } },
		{ "zen2", 0, EINVAL,
		    { .period = PMK_TIMED_MAX_NS + 1, .flags = PMK_TIMED } },
		{ "zen2", 0, 0, { .stack_bytes = PMK_STACK_BYTES_MAX } },
		{ "zen2", 0, EINVAL,
		    { .stack_bytes = PMK_STACK_BYTES_MAX + 8 } },
		{ "zen2", 0, EINVAL, { .stack_bytes = 12 } },
		{ "zen2", PMK_IBS_OP, EINVAL, { .period = 1024 } },
		{ "zen2,ibs", PMK_IBS_OP, 0,
		    { .select = COUNT_OPS, .period = 0x100000 } },
		{ "zen2,ibs", PMK_IBS_OP, EINVAL, { .period = 0 } },
		{ "zen2,ibs", PMK_IBS_OP, EINVAL, { .period = 1025 } },
		{ "zen2,ibs", PMK_IBS_OP, EINVAL, { .period = 0x90 } },
		{ "zen2,ibs", PMK_IBS_OP, EINVAL,
		    { .select = L3_MISSES, .period = 1024 } },
		{ "zen2,ibs", PMK_IBS_OP, EINVAL,
		    { .select = 1, .period = 1024 } },
		{ "zen2,ibs", PMK_IBS_FETCH, EINVAL, { .period = 0x100000 } },
		{ "k10c,ibs", PMK_IBS_OP, EINVAL, { .period = 0x100000 } },
		{ "k10b,ibs", PMK_IBS_OP, EINVAL,
		    { .select = COUNT_OPS, .period = 1024 } },
	};

	(void)state;
	for (size_t i = 0; i < nitems(cases); i++) {
		struct pmk_slice slice =
		    slice_of(cases[i].unit, cases[i].setting);

		start(cases[i].model);
		assert_int_equal(try_program(0, &slice, 1), cases[i].error);
		MUST(PMK_RELEASE, NULL);
		assert_false(pmu_is_programmed(sim.pmu, 0));
		finish();
	}
}

/* As between the scheduler's hook and the switch itself. */
static void
a_threads_overflow_never_shows_another_task(void **state)
{
	struct pmk_frame frame = { .task = &frame, .pid = 99, .tid = 99 };
	struct log log = { 0 };
	struct pmk_ring *ring;
	uint32_t context;

	(void)state;
	start("skx");
	ring = ring_new(0, RING_SIZE);
	sim_switch(0, sim_spawn(7, 7));
	context = context_new(0, 0, 0);
	count_on(context, 0,
	    USER_INSTRUCTIONS(.period = 1000, .flags = PMK_PER_THREAD));
	move_process(7, 0, context);
	sim_execute(0, PMU_USER, 1000);
	sim.cpus[0].nmi_held = true;
	sim_execute(0, PMU_USER, 1000);
	assert_true(pmk_nmi(&frame));
	drain(ring, RING_SIZE, &log);
	assert_int_equal(log.samples[0], 1);
	assert_int_equal(log.last.tid, 7);
	assert_int_equal(read_context(context).slots[0].overflows, 2);
	assert_int_equal(read_context(context).slots[0].lost, 1);
	finish();
}

static void
a_copy_that_is_longer_than_its_ring_is_lost(void **state)
{
	struct pmk_ring *ring;
	uint32_t context;

	(void)state;
	start("skx");
	ring = ring_new(PMK_COPY_RING(0), PMK_RING_MIN);
	sim_switch(0, sim_spawn(7, 7));
	context = context_new(0, 0, 0);
	count_on(context, 0,
	    USER_INSTRUCTIONS(.period = 1000, .stack_bytes = 2 * PMK_RING_MIN));
	move_process(7, 0, context);
	sim_execute(0, PMU_USER, 3000);
	assert_int_equal(ring->head, 0);
	assert_int_equal(read_context(context).slots[0].lost, 3);
	finish();
}

static uint64_t
interrupts_with_copies(uint64_t peek_ns)
{
	uint64_t interrupts;
	uint32_t context;

	start("skx");
	sim.peek_ns = peek_ns;
	ring_new(PMK_COPY_RING(0), 1 << 20);
	sim_switch(0, sim_spawn(7, 7));
	context = context_new(0, 0, 0);
	count_on(
	    context, 0, USER_INSTRUCTIONS(.period = 1000, .stack_bytes = 64));
	move_process(7, 0, context);
	sim_execute(0, PMU_USER, 40 * 1000);
	interrupts = sim.nmis;
	sim.peek_ns = 0;
	finish();
	return (interrupts);
}

static void
slow_copies_are_throttled(void **state)
{
	(void)state;
	assert_int_equal(interrupts_with_copies(0), 40);
	assert_in_range(interrupts_with_copies(800000), 4, 12);
}

/* Its interrupt comes after the unit has stopped, and is still the module's. */
static void
an_ibs_sample_that_is_cut_off_is_lost(void **state)
{
	struct pmk_slice nothing = { 0 };
	uint32_t context;

	(void)state;
	start("k10c,ibs");
	sim_switch(0, sim_spawn(7, 7));
	context = context_new(0, 0, 0);
	count_on(context, PMK_IBS_OP, (struct pmk_setting){ .period = 1024 });
	move_process(7, 0, context);
	sim.cpus[0].nmi_held = true;
	sim_execute(0, PMU_USER, 1024);
	program(context, &nothing, 1);
	assert_true(sim_nmi(0));
	assert_int_equal(read_context(context).slots[0].lost, 1);
	finish();
}

/* A slot keeps its timed period when it moves, and IBS holds only so much. */
static void
a_period_that_grew_on_a_counter_is_cut_to_fit_ibs(void **state)
{
	struct pmk_setting timed = { .period = 1000000, .flags = PMK_TIMED };
	uint64_t before;
	uint32_t context;

	(void)state;
	start("k10c,ibs");
	sim_switch(0, sim_spawn(7, 7));
	context = context_new(0, 0, 0);
	count_on(context, 0,
	    USER_INSTRUCTIONS(.period = timed.period, .flags = timed.flags));
	move_process(7, 0, context);
	sim_execute(0, PMU_USER, 50000000);
	before = read_context(context).slots[0].overflows;
	count_on(context, PMK_IBS_OP, timed);
	sim_execute(0, PMU_USER, 0xffff0);
	assert_int_equal(read_context(context).slots[0].overflows, before + 1);
	finish();
}

/* Whatever progress it brings along, a unit fires within its longest period. */
static void
wander(const char *model, uint64_t longest_op, uint64_t seed)
{
	static const int units[] = { 0, PMK_IBS_FETCH, PMK_IBS_OP };
	static const struct pmk_setting paces[] = {
		{ .period = 0xffff0 },
		{ .period = PMK_TIMED_MAX_NS, .flags = PMK_TIMED },
		{ .period = 1000001, .flags = PMK_TIMED | PMK_PER_THREAD },
	};
	struct pmk_setting setting = paces[seed % nitems(paces)];
	uint32_t context;

	start(model);
	sim_switch(0, sim_spawn(7, 7));
	context = context_new(0, 0, 0);
	move_process(7, 0, context);
	for (int move = 0; move < 24; move++) {
		int unit = units[random_below(&seed, nitems(units))];
		uint64_t before = read_context(context).slots[0].overflows;

		setting.select = unit == 0 ? INSTRUCTIONS | IN_USER : 0;
		count_on(context, unit, setting);
		if (unit != 0) {
			sim_execute(0, PMU_USER,
			    unit == PMK_IBS_OP ? longest_op : 0xffff0);
			assert_true(
			    read_context(context).slots[0].overflows > before);
		}
		sim_execute(0, PMU_USER, random_below(&seed, 50000000));
	}
	finish();
}

static void
a_slot_may_wander_between_counters_and_ibs_units(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 6; seed++) {
		wander("k10b,ibs", 0xffff0, seed);
		wander("k10c,ibs", 0xffff0, seed);
		wander("zen2,ibs", 0x7fffff0, seed);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unsound_settings_are_refused),
		cmocka_unit_test(a_threads_overflow_never_shows_another_task),
		cmocka_unit_test(a_copy_that_is_longer_than_its_ring_is_lost),
		cmocka_unit_test(slow_copies_are_throttled),
		cmocka_unit_test(an_ibs_sample_that_is_cut_off_is_lost),
		cmocka_unit_test(
		    a_period_that_grew_on_a_counter_is_cut_to_fit_ibs),
		cmocka_unit_test(
		    a_slot_may_wander_between_counters_and_ibs_units),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
