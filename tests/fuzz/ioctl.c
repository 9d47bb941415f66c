/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The module's requests, over the PMU model.  An input chooses a machine, and
 * then a series of steps: requests, and things that happen meanwhile.  The
 * model faults on a register that it lacks and on a reserved bit, and the
 * module must never make it do so.
 */

#include <stdlib.h>

#include "support/module.h"
#include "tests/sim/sim.h"

#define CPUS 2
#define TASKS 4

static struct fuzz_input input;
static bool shared; /* another agent has a counter */
static uint32_t last_tid;
static uint64_t writes_before_perf;

void
fuzz_setup(void)
{
}

static void
pass_time(void)
{
	sim_advance((uint64_t)below(256) * 20 * SIM_STEP_NS);
}

static void
disturb_task(void)
{
	struct sim_task *task = sim_find(1 + below(last_tid));
	unsigned what = below(8);

	if (task->exiting)
		return;
	if (what < CPUS && sim.cpus[what].online)
		sim_switch((int)what, task);
	else if (what == 2 || what == 3)
		sim_fork(task, ++last_tid, what == 2);
	else if (what == 4 || what == 5)
		sim_exec(task, what == 4);
	else if (what == 6)
		sim_exit(task);
}

static void
toggle_cpu(void)
{
	(sim.cpus[1].online ? sim_offline : sim_online)(1);
}

static void
fail_allocation(void)
{
	sim.failing_allocation = (int)below(4);
}

static void
scribble_on_ring(void)
{
	unsigned which = below(2 * CPUS);
	struct pmk_ring *ring =
	    module_ring(which < CPUS ? which : PMK_COPY_RING(which - CPUS));

	if (ring != NULL) {
		ring->tail = ring->head - number();
		ring->head ^= number();
	}
}

static void
use_view(void)
{
	unsigned i = below(PMK_VIEWS_MAX);
	struct pmk_view_reading reading;
	size_t size = number();

	if (sim.views[i].viewer != NULL && size == 0)
		sim_close_view(sim.views[i].fd);
	else if (sim.views[i].viewer != NULL &&
	    pmk_view_read(sim.views[i].viewer, &reading, &size) == 0)
		require(size <= sizeof(reading));
}

/* Once the module has given way, nothing makes it write a register. */
static void
toggle_perf(void)
{
	sim.perf_has_pmu = !sim.perf_has_pmu && sim_perf_open();
	writes_before_perf = sim.writes;
}

static void
check_pmu(void)
{
	union pmk_argument a = { .number = PMK_VERSION | PMK_GIVE_WAY };

	pmk_ioctl(PMK_CHECK, &a);
}

static void
acquire_politely(void)
{
	union pmk_argument a = { .number = PMK_VERSION | PMK_GIVE_WAY };

	pmk_ioctl(PMK_ACQUIRE, &a);
}

static void
take_step(void)
{
	static void (*const happenings[])(void) = { pass_time, disturb_task,
		toggle_cpu, fail_allocation, scribble_on_ring, use_view,
		pmk_close, toggle_perf, check_pmu, acquire_politely };
	unsigned step = below(MODULE_REQUESTS + nitems(happenings));

	if (step < MODULE_REQUESTS) {
		module_request(step);
		return;
	}
	/* The simulator takes a CPU that cannot come up for a bug. */
	sim.failing_allocation = 0;
	happenings[step - MODULE_REQUESTS]();
}

static bool
boot(void)
{
	char *model = fuzz_model(&input);
	bool known = sim_boot(model, CPUS);

	shared = strstr(model, "firmware") != NULL;
	free(model);
	if (!known)
		return (false);
	for (int cpu = 0; cpu < CPUS; cpu++)
		for (int signal = 0; signal < PMU_SIGNALS; signal++)
			sim.cpus[cpu].rates[cpu][signal] = 8;
	for (last_tid = 0; last_tid < TASKS; last_tid++)
		sim_spawn(1 + last_tid / 2 * 2, 1 + last_tid);
	module_begin(&input);
	return (true);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	input = (struct fuzz_input){ data, size };
	if (!boot())
		return (0);
	if (sim_load() == 0) {
		while (input.size > 0) {
			take_step();
			require(!sim.perf_has_pmu ||
			    sim.writes == writes_before_perf);
		}
		sim_unload();
	}
	if (pmu_record(sim.pmu)->faults > 0)
		fuzz_fail(__FILE__, __LINE__, pmu_record(sim.pmu)->last);
	require(strstr(pmu_record(sim.pmu)->last, "another agent") == NULL);
	for (int cpu = 0; cpu < CPUS && !shared; cpu++)
		require(!pmu_is_programmed(sim.pmu, cpu));
	sim_shutdown();
	return (0);
}
