/* SPDX-License-Identifier: BSD-2-Clause */

/* What a task switch does to the registers, and what it leaves undone. */

#include "tests/unit/kmod.h"

#define THEIRS 0x4100c4

static struct sim_task *
watch(uint32_t pid, uint32_t context)
{
	struct sim_task *task = sim_spawn(pid, pid);

	move_process(pid, 0, context);
	return (task);
}

static uint32_t
counting(struct pmk_setting setting)
{
	uint32_t context = context_new(0, 0, 0);

	count_on(context, 0, setting);
	return (context);
}

/* Runs a task, or none that is watched, on CPU 1. */
static void
run(struct sim_task *task, uint64_t instructions)
{
	sim_switch(1, task);
	sim_execute(1, PMU_USER, instructions);
}

static void
a_switch_reads_each_counter_once_and_writes_nothing(void **state)
{
	const char *name;

	(void)state;
	for (int family = 0; (name = pmu_family_name(family)) != NULL;
	     family++) {
		struct sim_task *task;
		uint32_t context;

		start(name);
		task = watch(7, context = counting(USER_INSTRUCTIONS()));
		run(task, 1);
		sim.reads = sim.writes = 0;
		for (int i = 0; i < 10; i++) {
			run(NULL, 5000);
			run(task, 100);
		}
		assert_int_equal(sim.reads, 20);

		/* Leaving may also check the select and the global control. */
		sim_advance(PMK_TRUST_NS + 1);
		run(NULL, 5000);
		sim_advance(PMK_TRUST_NS + 1);
		run(task, 0);
		assert_in_range(sim.reads - 20, 3, 4);
		assert_int_equal(sim.writes, 0);
		assert_int_equal(read_context(context).slots[0].count, 1001);
		assert_int_equal(read_cpus(2).slots[0].count, 1001);
		finish();
	}
}

static void
threads_of_one_context_switch_for_nothing(void **state)
{
	struct sim_task *tasks[2];
	uint32_t context;

	(void)state;
	start("zen4");
	context = counting(USER_INSTRUCTIONS());
	tasks[0] = watch(7, context);
	run(tasks[1] = watch(8, context), 1);
	sim.reads = sim.writes = 0;
	for (int i = 0; i < 10; i++)
		run(tasks[i % 2], 100);
	assert_int_equal(sim.reads + sim.writes, 0);
	move_process(7, context, 0);
	run(tasks[0], 5000);
	assert_int_equal(read_context(context).slots[0].count, 1001);
	finish();
}

static void
a_view_keeps_its_thread_apart(void **state)
{
	struct pmk_view view = { .tid = 7, .nslots = 1 };
	struct pmk_view_reading reading;
	struct sim_task *tasks[2];
	uint32_t context;
	size_t size;

	(void)state;
	start("skx");
	context = counting(USER_INSTRUCTIONS());
	for (int i = 0; i < 2; i++)
		tasks[i] = watch(7 + i, context);
	MUST(PMK_VIEW, &view);
	for (int i = 0; i < 10; i++) {
		run(tasks[0], 100);
		run(tasks[1], 5000);
	}
	assert_int_equal(
	    pmk_view_read(sim_viewer(view.fd), &reading, &size), 0);
	assert_int_equal(reading.totals[0].count, 1000);
	finish();
}

static void
other_events_take_four_accesses_a_counter(void **state)
{
	struct sim_task *tasks[2];
	uint32_t contexts[2];

	(void)state;
	start("k10c");
	for (int i = 0; i < 2; i++) {
		contexts[i] = counting(USER_INSTRUCTIONS(.slot = i));
		run(tasks[i] = watch(7 + i, contexts[i]), 1);
	}
	run(NULL, 5000);
	sim.reads = sim.writes = 0;
	for (int i = 0; i < 10; i++) {
		run(tasks[i % 2], 100);
		run(NULL, 5000);
	}
	assert_int_equal(sim.reads + sim.writes, 10 * 4);
	for (int i = 0; i < 2; i++)
		assert_int_equal(read_context(contexts[i]).slots[i].count, 501);
	finish();
}

static void
a_lazy_counter_runs_through_wraps_until_its_table_goes(void **state)
{
	struct sim_task *task;
	uint32_t context;

	(void)state;
	start("skx,narrow");
	task = watch(7, context = counting(USER_INSTRUCTIONS()));
	run(task, 100);
	run(NULL, 1ULL << 34);
	run(task, 100);
	run(NULL, 5000);
	assert_int_equal(read_context(context).slots[0].count, 200);
	assert_true(pmu_is_programmed(sim.pmu, 1));
	count_on(context, 1, USER_INSTRUCTIONS());
	assert_false(pmu_is_programmed(sim.pmu, 1));

	run(task, 100);
	run(NULL, 5000);
	drop(context);
	assert_false(pmu_is_programmed(sim.pmu, 1));
	finish();
}

static void
a_counter_that_samples_is_never_lazy(void **state)
{
	(void)state;
	start("skx");
	run(watch(7, counting(USER_INSTRUCTIONS(.period = 1000))), 100);
	run(NULL, 5000);
	assert_int_equal(sim.nmis, 0);
	assert_false(pmu_is_programmed(sim.pmu, 1));
	finish();
}

static void
none_is_lazy_while_anyone_could_read_it(void **state)
{
	struct sim_task *task;
	uint32_t context;

	(void)state;
	start("skx");
	run(task = watch(7, context = counting(USER_INSTRUCTIONS())), 100);
	run(NULL, 5000);
	sim.user_rdpmc = true;
	sim_advance(2 * MS);
	for (int i = 0; i < 3; i++) {
		run(task, 100);
		run(NULL, 5000);
		assert_false(pmu_is_programmed(sim.pmu, 1));
	}
	assert_int_equal(read_context(context).slots[0].count, 400);
	finish();
}

static void
go_down(void *unused)
{
	(void)unused;
	pmk_cpu_down();
}

/* On FreeBSD, threads and requests go on for a while before the sleep. */
static void
a_cpu_that_is_down_charges_no_thread(void **state)
{
	(void)state;
	for (int switches = 0; switches < 2; switches++) {
		struct sim_task *task;
		uint32_t context;

		start("skx");
		run(task = watch(7, context = counting(USER_INSTRUCTIONS())),
		    1);
		sim_interrupt(1, go_down, NULL);
		for (int i = 0; i < switches; i++) {
			run(NULL, 5000);
			run(task, 100);
		}
		sim_advance(MS);
		run(NULL, 5000);
		assert_int_equal(read_context(context).time_ns, 0);

		/* No interrupt takes this news to a CPU that is down. */
		run(task, 100);
		drop(context);
		run(NULL, 5000);
		finish();
	}
}

static void
a_counter_that_is_stolen_while_lazy_is_given_up(void **state)
{
	struct sim_task *task;
	uint32_t context;

	(void)state;
	start("skx");
	run(task = watch(7, context = counting(USER_INSTRUCTIONS())), 100);
	run(NULL, 5000);
	pmu_poke(sim.pmu, 1, 0x186, THEIRS);
	sim_advance(2 * MS);
	run(task, 100);
	sim_advance(MS);
	assert_int_equal(read_context(context).slots[0].count, 100);
	assert_int_equal(read_context(context).slots[0].running_ns, 0);
	assert_int_equal(describe(1).stolen, 1);
	drop(context);
	assert_int_equal(peek(1, 0x186), THEIRS);
	finish();
}

static void
an_idle_counter_is_checked_before_it_is_written(void **state)
{
	static const struct {
		const char *model;
		int taken;
		uint32_t flags;
	} cases[] = { { "skx", 2, 0 }, { "nhm", 1, 0 },
		{ "zen2", 3, PMK_PAIR } };

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		struct sim_task *task;
		uint32_t context, msr;

		start(cases[i].model);
		msr = pmu_select_msr(sim.pmu, 1, cases[i].taken);
		count_on(0, 0, USER_INSTRUCTIONS());
		count_on(context = context_new(0, 0, 0), 2,
		    USER_INSTRUCTIONS(.flags = cases[i].flags));
		task = watch(7, context);
		pmu_poke(sim.pmu, 1, msr, THEIRS);
		sim_advance(2 * MS);
		read_cpus(2);
		run(task, 100);
		assert_int_equal(peek(1, msr), THEIRS);
		finish();
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
		    a_switch_reads_each_counter_once_and_writes_nothing),
		cmocka_unit_test(threads_of_one_context_switch_for_nothing),
		cmocka_unit_test(a_view_keeps_its_thread_apart),
		cmocka_unit_test(other_events_take_four_accesses_a_counter),
		cmocka_unit_test(
		    a_lazy_counter_runs_through_wraps_until_its_table_goes),
		cmocka_unit_test(a_counter_that_samples_is_never_lazy),
		cmocka_unit_test(none_is_lazy_while_anyone_could_read_it),
		cmocka_unit_test(a_cpu_that_is_down_charges_no_thread),
		cmocka_unit_test(
		    a_counter_that_is_stolen_while_lazy_is_given_up),
		cmocka_unit_test(
		    an_idle_counter_is_checked_before_it_is_written),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
