/* SPDX-License-Identifier: BSD-2-Clause */

/* The module giving way to the kernel's profiler, and stopping in a panic. */

#include "tests/unit/kmod.h"

#define OFFCORE 0x1a6
#define UNCORE_CONTROL 0x391
#define UNCORE_SELECT 0x3c0
#define IBS_OP_CONTROL 0xc0011033

static const char *const models[] = { "p6", "core2", "nhm", "skx", "lnl",
	"k10c", "zen2", "zen4" };
#define MODELS (sizeof(models) / sizeof(models[0]))

static void
start_politely(const char *model)
{
	load(model);
	assert_int_equal(ask_politely(PMK_ACQUIRE), 0);
}

static void
assert_idle(void)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		assert_false(pmu_is_programmed(sim.pmu, cpu));
		assert_int_equal(sim.cpus[cpu].timer, 0);
	}
	assert_int_equal(sim.reservations, 0);
}

/* Slot 0 is always on, and slots 1 and 2 take turns to sample. */
static void
rotate(uint32_t context)
{
	struct pmk_slice slices[2];

	for (int i = 0; i < 2; i++) {
		slices[i] = slice_of(0, USER_INSTRUCTIONS());
		slice_add(&slices[i], 1,
		    USER_INSTRUCTIONS(.slot = 1 + i, .period = 100000));
	}
	program(context, slices, 2);
}

static uint32_t
watch(uint32_t tid, int cpu)
{
	uint32_t context = context_new(0, 0, 0);

	rotate(context);
	sim_switch(cpu, sim_spawn(tid, tid));
	move_process(tid, 0, context);
	return (context);
}

static void
counts_are_kept_and_the_rest_is_time_alone(void **state)
{
	(void)state;
	for (size_t m = 0; m < MODELS; m++) {
		struct pmk_view view = { .tid = 7, .nslots = 1 };
		struct pmk_view_reading seen;
		uint64_t wakes, accesses;
		uint32_t busy, asleep;
		struct reading got;
		size_t size;

		start_politely(models[m]);
		keep_busy();
		rotate(0);
		busy = watch(7, 0);
		asleep = watch(8, 1);
		MUST(PMK_VIEW, &view);
		sim_advance(3 * MS);
		sim_switch(1, NULL);
		sim_advance(MS / 2);

		wakes = sim.wakes;
		assert_false(has_yielded());
		assert_true(sim_perf_open());
		assert_true(has_yielded() && sim.wakes > wakes);
		assert_idle();

		accesses = sim.reads + sim.writes;
		sim_advance(2 * MS);
		rotate(0);
		rotate(busy);
		got = read_cpus(3);
		assert_int_equal(got.slots[0].count, 7 * MS);
		assert_int_equal(got.slots[0].running_ns, 7 * MS);
		assert_int_equal(got.time_ns, 11 * MS);
		assert_int_equal(got.yielded_ns, 4 * MS);
		got = read_context(busy);
		assert_int_equal(got.slots[0].count, 7 * MS / 2);
		assert_int_equal(got.time_ns, 11 * MS / 2);
		assert_int_equal(got.yielded_ns, 2 * MS);
		got = read_context(asleep);
		assert_int_equal(got.slots[0].running_ns, got.time_ns);
		assert_int_equal(got.yielded_ns, 0);
		assert_int_equal(
		    pmk_view_read(sim_viewer(view.fd), &seen, &size), 0);
		assert_int_equal(
		    seen.time_ns - seen.totals[0].running_ns, 2 * MS);

		sim_offline(1);
		sim_online(1);
		sim_switch(1, sim_find(8));
		sim_advance(MS);
		assert_int_equal(read_context(asleep).yielded_ns, MS);
		MUST(PMK_RELEASE, NULL);
		assert_int_equal(sim.reads + sim.writes, accesses);

		assert_int_equal(ask_politely(PMK_ACQUIRE), EBUSY);
		sim.perf_has_pmu = false;
		assert_int_equal(ask_politely(PMK_ACQUIRE), 0);
		busy = watch(9, 0);
		sim_advance(MS);
		assert_int_equal(read_context(busy).slots[0].count, MS);
		finish();
	}
}

static void
the_profiler_may_come_within_any_request(void **state)
{
	int nth = 0;

	(void)state;
	do {
		load("skx");
		keep_busy();
		sim.access_cost = 150;
		sim.perf_before_call = ++nth;
		if (ask_politely(PMK_ACQUIRE) == 0) {
			uint32_t context = watch(7, 1);

			rotate(0);
			sim_advance(MS);
			assert_int_equal(read_context(context).slots[0].count,
			    read_context(context).slots[0].running_ns);
			read_cpus(3);
			if (sim.perf_has_pmu)
				assert_idle();
			MUST(PMK_RELEASE, NULL);
		}
		assert_idle();
		assert_false(has_yielded());
		finish();
	} while (sim.perf_before_call == 0);
	assert_true(nth > 10);
}

static void
write_msr(uint32_t msr, uint64_t value)
{
	struct pmk_op op = { PMK_OP_WRITE, msr, value };
	struct pmk_result result;

	MUST(PMK_BATCH,
	    (&(struct pmk_batch){ 0, 1, (uintptr_t)&op, (uintptr_t)&result }));
}

static void
the_uncore_and_extra_registers_are_cleared_once(void **state)
{
	struct pmk_slice slice = slice_of(0, USER_INSTRUCTIONS());

	(void)state;
	start_politely("nhm");
	slice.extra[PMK_OFFCORE_0] = 0x101;
	program(0, &slice, 1);
	write_msr(UNCORE_SELECT, 0x400100);
	write_msr(UNCORE_CONTROL, 1);
	sim_offline(1);
	assert_true(sim_perf_open());
	write_msr(UNCORE_CONTROL, 1);
	assert_int_equal(
	    peek(0, UNCORE_CONTROL) | peek(0, UNCORE_SELECT) | peek(0, OFFCORE),
	    0);

	sim_online(1);
	pmu_poke(sim.pmu, 1, OFFCORE, 0x202);
	MUST(PMK_RELEASE, NULL);
	assert_int_equal(peek(1, OFFCORE), 0x202);
	finish();
}

static void
halt(void *unused)
{
	(void)unused;
	pmk_halt();
}

static void
everything_stops_at_a_yield_a_reboot_and_a_panic(void **state)
{
	(void)state;
	for (int way = 0; way < 3; way++) {
		struct pmk_slice slice = slice_of(0, USER_INSTRUCTIONS());

		(way == 0 ? start_politely : start)("zen4,ibs");
		slice_add(&slice, PMK_IBS_OP,
		    (struct pmk_setting){ .slot = 1, .period = 65536 });
		program(0, &slice, 1);
		assert_int_not_equal(peek(1, IBS_OP_CONTROL), 0);
		for (int cpu = 0; way == 2 && cpu < 2; cpu++)
			sim_interrupt(cpu, halt, NULL);
		if (way < 2)
			pmk_yield(way == 1);
		for (int cpu = 0; cpu < 2; cpu++) {
			assert_int_equal(peek(cpu, IBS_OP_CONTROL), 0);
			assert_false(pmu_is_programmed(sim.pmu, cpu));
		}
		finish();
	}
}

static void
without_the_flag_the_pmu_is_kept(void **state)
{
	(void)state;
	start("skx");
	count_on(0, 0, USER_INSTRUCTIONS());
	assert_false(sim_perf_open());
	sim_execute(0, PMU_USER, 1000);
	assert_false(has_yielded());
	assert_int_equal(read_cpus(1).slots[0].count, 1000);
	finish();
}

static void
what_the_kernel_cannot_do_is_refused(void **state)
{
	uint32_t version = PMK_VERSION;

	(void)state;
	load("lnl");
	sim.watch = PMK_BLIND;
	assert_int_equal(request(PMK_ACQUIRE, &version), EOPNOTSUPP);
	sim.watch = PMK_CAN_WATCH;
	assert_int_equal(ask_politely(PMK_CHECK), EOPNOTSUPP);
	assert_int_equal(ask_politely(PMK_ACQUIRE), EOPNOTSUPP);
	acquire();
	finish();

	load("skx");
	sim.watch = PMK_BLIND;
	MUST(PMK_CHECK, &version);
	assert_int_equal(sim.writes, 0);
	acquire();
	finish();
}

static void
a_check_answers_as_an_acquire_and_takes_nothing(void **state)
{
	(void)state;
	load("skx,firmware=1");
	assert_int_equal(ask_politely(PMK_CHECK), 0);
	assert_int_equal(describe(1).held, 2);
	assert_int_equal(request(PMK_RELEASE, NULL), EPERM);
	finish();

	load("skx");
	sim.perf_before_call = 2;
	assert_int_equal(ask_politely(PMK_CHECK), EBUSY);
	assert_idle();
	sim.perf_has_pmu = false;
	pmu_set_writes(sim.pmu, PMU_WRITES_DROPPED);
	assert_int_equal(ask_politely(PMK_CHECK), EIO);
	sim_shutdown();
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counts_are_kept_and_the_rest_is_time_alone),
		cmocka_unit_test(the_profiler_may_come_within_any_request),
		cmocka_unit_test(
		    the_uncore_and_extra_registers_are_cleared_once),
		cmocka_unit_test(
		    everything_stops_at_a_yield_a_reboot_and_a_panic),
		cmocka_unit_test(without_the_flag_the_pmu_is_kept),
		cmocka_unit_test(what_the_kernel_cannot_do_is_refused),
		cmocka_unit_test(
		    a_check_answers_as_an_acquire_and_takes_nothing),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
