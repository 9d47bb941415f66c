/* SPDX-License-Identifier: BSD-2-Clause */

/* The module's counts against the model's truth, when nothing goes wrong. */

#include "tests/unit/kmod.h"

static void
every_family_counts_on_every_counter(void **state)
{
	const char *name;

	(void)state;
	for (int family = 0; (name = pmu_family_name(family)) != NULL;
	     family++) {
		uint64_t total = 0;

		start(name);
		for (int i = 0; pmu_select_msr(sim.pmu, 1, i) != 0; i++) {
			count_on(0, i, USER_INSTRUCTIONS());
			sim_execute(1, PMU_USER, 1000 + i);
			sim_execute(1, PMU_KERNEL, 77);
			assert_int_equal(
			    read_cpus(2).slots[0].count, total += 1000 + i);
		}
		for (int cpu = 0; cpu < 2; cpu++) {
			int general =
			    __builtin_popcount(describe(cpu).counters & 0xffff);

			assert_true(
			    pmu_select_msr(sim.pmu, cpu, general - 1) != 0);
			assert_true(pmu_select_msr(sim.pmu, cpu, general) == 0);
		}
		MUST(PMK_RELEASE, NULL);
		assert_false(pmu_is_programmed(sim.pmu, 0));
		assert_false(pmu_is_programmed(sim.pmu, 1));
		finish();
	}
}

static void
no_wrap_is_missed(void **state)
{
	static const struct {
		const char *model;
		int counter, bits;
	} cases[] = { { "p6", 0, 41 }, { "p6", 1, 41 }, { "core2", 0, 41 },
		{ "core2", PMK_FIXED, 42 }, { "skx,narrow", 1, 41 },
		{ "skx", 0, 50 }, { "lnl", PMK_FIXED, 50 }, { "k10c", 3, 50 },
		{ "zen4", 5, 50 } };

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		uint64_t many = (1ULL << cases[i].bits) + 32;

		start(cases[i].model);
		count_on(0, cases[i].counter, USER_INSTRUCTIONS());
		sim_execute(0, PMU_USER, many);
		assert_int_equal(read_cpus(1).slots[0].count, many);
		assert_int_equal(sim.ticks + sim.cpus[0].timer, 0);
		finish();
	}
}

static void
a_counter_that_stays_is_not_written(void **state)
{
	struct pmk_slice slice = slice_of(0, USER_INSTRUCTIONS());
	struct sim_task *task;
	uint64_t writes, accesses;
	uint32_t context;

	(void)state;
	start("skx");
	program(0, &slice, 1);
	slice_add(&slice, 1, USER_INSTRUCTIONS(.slot = 1));
	program(context = context_new(0, 0, 0), &slice, 1);
	assert_false(sim.hooks);
	task = sim_spawn(7, 7);
	move_process(7, 0, context);
	sim_switch(0, task);
	sim_execute(0, PMU_USER, 500);

	writes = sim.writes;
	sim_switch(0, NULL);
	sim_execute(0, PMU_USER, 30);
	sim_switch(0, task);
	program(context, &slice, 1);
	assert_int_equal(sim.writes, writes);
	assert_int_equal(read_cpus(1).slots[0].count, 530);
	assert_int_equal(read_context(context).slots[0].count, 500);
	assert_int_equal(read_context(context).slots[1].count, 500);

	accesses = sim.reads + sim.writes;
	sim_switch(1, sim_spawn(8, 8));
	assert_int_equal(sim.reads + sim.writes, accesses);
	drop(context);
	assert_false(sim.hooks);
	finish();
}

static void
contexts_pass_threads_to_their_successors(void **state)
{
	uint32_t children, counting, waiting;
	struct sim_task *parent, *child, *thread;
	struct pmk_move move;

	(void)state;
	start("zen2");
	children = context_new(0, 0, 0);
	counting = context_new(PMK_SAME, children, 0);
	waiting = context_new(0, 0, counting);
	count_on(counting, 0, USER_INSTRUCTIONS());
	sim_switch(0, parent = sim_spawn(7, 7));
	move_process(7, 0, waiting);
	sim_execute(0, PMU_USER, 1);
	sim_exec(parent, false);
	sim_execute(0, PMU_USER, 20);
	sim_switch(1, thread = sim_fork(parent, 8, true));
	sim_execute(1, PMU_USER, 300);
	sim_switch(1, child = sim_fork(thread, 9, false));
	sim_execute(1, PMU_USER, 4000);
	sim_fork(child, 10, false);
	assert_int_equal(read_context(counting).slots[0].count, 320);
	assert_int_equal(read_context(counting).context.threads, 2);
	assert_int_equal(read_context(children).context.threads, 1);

	move = move_process(7, 0, 0);
	assert_true(!move.found && move.next == counting);
	sim.failing_allocation = 1;
	sim_fork(parent, 11, true);
	sim_exit(thread);
	sim_exec(parent, true);
	sim_execute(0, PMU_USER, 50000);
	assert_int_equal(read_context(counting).slots[0].count, 320);
	assert_int_equal(read_context(counting).context.threads, 0);
	assert_int_equal(read_context(counting).context.missed, 1);
	assert_int_equal(read_context(counting).context.privileged, 1);
	finish();
}

static void
short_lived_threads_still_rotate(void **state)
{
	struct pmk_slice slices[] = { slice_of(0, USER_INSTRUCTIONS()),
		slice_of(0, USER_INSTRUCTIONS(.slot = 1)) };
	struct sim_task *parent;
	struct reading reading;
	uint32_t context;

	(void)state;
	start("k10c");
	keep_busy();
	program(context = context_new(PMK_SAME, 0, 0), slices, 2);
	parent = sim_spawn(7, 7);
	move_process(7, 0, context);
	for (int i = 0; i < 100; i++) {
		struct sim_task *thread = sim_fork(parent, 100 + i, true);

		sim_switch(i % 2, thread);
		sim_advance(MS * 3 / 10);
		sim_exit(thread);
		sim_advance(MS * 7 / 10);
	}
	reading = read_context(context);
	assert_int_equal(reading.time_ns, 30 * MS);
	assert_int_equal(reading.slots[0].count, 15 * MS);
	assert_int_equal(reading.slots[1].running_ns, 15 * MS);
	finish();
}

static void
a_stalled_daemon_loses_records_but_no_count(void **state)
{
	struct pmk_slice slices[] = { slice_of(0, USER_INSTRUCTIONS()),
		slice_of(1, USER_INSTRUCTIONS(.slot = 1)) };
	struct pmk_ring *ring;
	struct log log = { 0 };
	uint64_t wakes;

	(void)state;
	start("nhm");
	keep_busy();
	ring = ring_new(0, 4096);
	program(0, slices, 2);
	wakes = sim.wakes;
	sim_advance(1000 * MS);
	drain(ring, 4096, &log);
	assert_int_equal(log.finished + ring->lost, 1000);
	assert_int_equal(log.counts[0] + log.counts[1], log.finished * MS);
	assert_in_range(sim.wakes - wakes, 1, 5);
	assert_int_equal(read_cpus(1).slots[1].count, 500 * MS);
	finish();
}

static void
a_period_follows_its_thread(void **state)
{
	struct sim_task *tasks[2];
	struct pmk_ring *rings[2];
	struct log log = { 0 };
	uint32_t context;

	(void)state;
	start("bdw");
	count_on(context = context_new(0, 0, 0), 0,
	    USER_INSTRUCTIONS(.period = 10007, .flags = PMK_PER_THREAD));
	for (int i = 0; i < 2; i++) {
		rings[i] = ring_new(i, RING_SIZE);
		tasks[i] = sim_spawn(7, 7 + i);
	}
	move_process(7, 0, context);
	for (int i = 0; i < 20; i++) {
		sim_switch(i % 2, tasks[0]);
		sim_execute(i % 2, PMU_USER, 3100);
		sim_switch(i % 2, tasks[1]);
		sim_execute(i % 2, PMU_USER, 499);
	}
	drain(rings[0], RING_SIZE, &log);
	drain(rings[1], RING_SIZE, &log);
	assert_int_equal(log.samples[0], 6);
	assert_int_equal(read_context(context).slots[0].overflows, 6);
	assert_int_equal(log.last.tid, 7);
	assert_int_equal(log.last.record.context, context);
	assert_int_equal(log.last.address, SIM_USER_ADDRESS);
	finish();
}

static void
pairs_extras_and_host_only_count(void **state)
{
	static const uint64_t step[PMU_SIGNALS] = { [PMU_INSTRUCTIONS] = 1,
		[PMU_CYCLES] = 1,
		[PMU_FLOPS] = 64,
		[PMU_OFFCORE] = 1 };
	struct pmk_slice slice;

	(void)state;
	start("zen2");
	slice = slice_of(2,
	    (struct pmk_setting){ .flags = PMK_PAIR,
		.select = pmu_event_bits(sim.pmu, 0, PMU_FLOPS) | IN_USER });
	slice_add(&slice, 0, USER_INSTRUCTIONS(.slot = 1));
	slice.settings[0].select |= 1ULL << 41;
	program(0, &slice, 1);
	sim_run(0, PMU_USER, step, 1000);
	assert_int_equal(read_cpus(1).slots[0].count, 64000);
	assert_int_equal(read_cpus(1).slots[1].count, 1000);
	assert_int_equal(peek(0, 0xc0010200) >> 41, 0);
	finish();

	start("skx");
	slice = slice_of(0, (struct pmk_setting){ .select = 0x1b7 | IN_USER });
	slice.extra[PMK_OFFCORE_0] = 0x10001;
	program(0, &slice, 1);
	sim_run(0, PMU_USER, step, 1000);
	assert_int_equal(read_cpus(1).slots[0].count, 1000);
	MUST(PMK_RELEASE, NULL);
	assert_int_equal(peek(0, 0x1a6), 0);
	finish();
}

static void
the_uncore_is_cleared_at_release(void **state)
{
	struct pmk_op ops[] = { { PMK_OP_WRITE, 0x3c0, 0x400f2c },
		{ PMK_OP_WRITE, 0x391, 1 } };
	struct pmk_result results[2];
	struct pmk_batch batch = { 0, 2, (uintptr_t)ops, (uintptr_t)results };

	(void)state;
	start("nhm");
	/* A reserved bit in the second write keeps the first from happening. */
	ops[1].value = UINT64_C(1) << 63;
	assert_int_equal(request(PMK_BATCH, &batch), EINVAL);
	assert_int_equal(peek(0, 0x3c0), 0);
	ops[1].value = 1;
	MUST(PMK_BATCH, &batch);
	assert_int_equal(peek(0, 0x3c0), 0x400f2c);
	MUST(PMK_RELEASE, NULL);
	assert_int_equal(peek(0, 0x3c0) | peek(0, 0x391), 0);
	assert_int_equal(request(PMK_BATCH, &batch), EPERM);
	pmu_poke(sim.pmu, 0, 0x391, 2);
	acquire();
	assert_int_equal(request(PMK_BATCH, &batch), EBUSY);
	finish();

	start("snb");
	assert_int_equal(request(PMK_BATCH, &batch), EACCES);
	finish();
}

static void
an_offline_cpu_keeps_its_totals_and_its_table(void **state)
{
	(void)state;
	start("adl");
	keep_busy();
	count_on(0, PMK_FIXED, USER_INSTRUCTIONS());
	sim_advance(MS);
	sim_offline(1);
	sim_advance(MS);
	assert_int_equal(read_cpus(2).slots[0].count, MS);
	sim_online(1);
	sim_advance(MS);
	assert_int_equal(read_cpus(2).slots[0].count, 2 * MS);
	assert_int_equal(read_cpus(2).time_ns, 2 * MS);
	assert_true(describe(0).kind == 0 && describe(1).kind == 1);
	finish();
}

static void
an_offline_cpu_leaves_its_sibling_the_extra_register(void **state)
{
	static const uint64_t step[PMU_SIGNALS] = { [PMU_OFFCORE] = 1 };
	struct pmk_slice slice =
	    slice_of(2, (struct pmk_setting){ .select = 0x1b7 | IN_USER });

	(void)state;
	start("nhm,smt");
	slice.extra[PMK_OFFCORE_0] = 0x101;
	program(0, &slice, 1);
	sim_offline(1);
	sim_run(0, PMU_USER, step, 1000);
	sim_online(1);
	sim_run(0, PMU_USER, step, 1000);
	assert_int_equal(read_cpus(1).slots[0].count, 2000);
	MUST(PMK_RELEASE, NULL);
	assert_int_equal(peek(0, 0x1a6), 0);
	finish();
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_family_counts_on_every_counter),
		cmocka_unit_test(no_wrap_is_missed),
		cmocka_unit_test(a_counter_that_stays_is_not_written),
		cmocka_unit_test(contexts_pass_threads_to_their_successors),
		cmocka_unit_test(short_lived_threads_still_rotate),
		cmocka_unit_test(a_stalled_daemon_loses_records_but_no_count),
		cmocka_unit_test(a_period_follows_its_thread),
		cmocka_unit_test(pairs_extras_and_host_only_count),
		cmocka_unit_test(the_uncore_is_cleared_at_release),
		cmocka_unit_test(an_offline_cpu_keeps_its_totals_and_its_table),
		cmocka_unit_test(
		    an_offline_cpu_leaves_its_sibling_the_extra_register),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
