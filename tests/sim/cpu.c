/* SPDX-License-Identifier: BSD-2-Clause */

/* The simulated CPUs: their work, their clock and their interrupts. */

#include <sys/eventfd.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/sim/sim.h"

struct sim sim;

void
sim_panic(const char *rule)
{
	fprintf(
	    stderr, "simulated kernel panic on CPU %d: %s\n", sim.here, rule);
	abort();
}

bool
sim_boot(const char *model, int cpus)
{
	sim = (struct sim){
		.ncpus = cpus, .now = 1000000000, .watch = PMK_CAN_YIELD
	};
	if ((sim.pmu = pmu_create(model, cpus)) == NULL)
		return (false);
	TAILQ_INIT(&sim.tasks);
	sim.cpus = calloc(cpus, sizeof(*sim.cpus));
	sim.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	sim_require(sim.cpus != NULL && sim.wake_fd != -1, "out of memory");
	for (int cpu = 0; cpu < cpus; cpu++)
		sim.cpus[cpu].online = sim.cpus[cpu].lvt_masked = true;
	return (true);
}

void
sim_shutdown(void)
{
	struct sim_task *task, *next;

	if (sim.loaded)
		sim_unload();
	for (task = TAILQ_FIRST(&sim.tasks); task != NULL; task = next) {
		next = TAILQ_NEXT(task, link);
		free(task);
	}
	close(sim.wake_fd);
	free(sim.cpus);
	pmu_destroy(sim.pmu);
}

/* Leaves the caller on the lowest CPU that is online. */
static void
come_home(void)
{
	for (sim.here = 0; !sim.cpus[sim.here].online; sim.here++)
		sim_require(sim.here + 1 < sim.ncpus, "no CPU is online");
}

static void
unload_below(int cpus)
{
	for (sim.here = 0; sim.here < cpus; sim.here++)
		if (sim.cpus[sim.here].online)
			pmk_cpu_down();
	come_home();
	pmk_unload();
	sim.loaded = false;
	sim_require(sim.allocations == 0, "the module leaked memory");
	sim_require(sim.reservations == 0, "the module kept the PMU");
}

int
sim_load(void)
{
	for (int cpu = 0; cpu < sim.ncpus; cpu++) {
		int error;

		sim.here = cpu;
		if (sim.cpus[cpu].online && (error = pmk_cpu_up()) != 0) {
			unload_below(cpu);
			return (error);
		}
	}
	come_home();
	sim.loaded = true;
	return (0);
}

void
sim_unload(void)
{
	pmk_close();
	for (int i = 0; i < SIM_VIEWS; i++)
		if (sim.views[i].viewer != NULL)
			sim_close_view(sim.views[i].fd);
	unload_below(sim.ncpus);
}

void
sim_offline(int cpu)
{
	sim_switch(cpu, NULL);
	sim.here = cpu;
	if (sim.loaded)
		pmk_cpu_down();
	sim.cpus[cpu].online = false;
	sim_require(sim.cpus[cpu].timer == 0, "an offline CPU has a timer");
	come_home();
}

void
sim_online(int cpu)
{
	pmu_reset(sim.pmu, cpu);
	sim.cpus[cpu].online = sim.cpus[cpu].lvt_masked = true;
	sim.here = cpu;
	sim_require(!sim.loaded || pmk_cpu_up() == 0, "a CPU cannot come up");
	come_home();
}

void
sim_interrupt(int cpu, void (*function)(void *), void *argument)
{
	int was_here = sim.here;
	unsigned long were_off;

	sim.here = cpu;
	were_off = pmk_os_interrupts_off();
	function(argument);
	sim_require(sim.cpus[cpu].locks == 0, "a spin lock was left held");
	pmk_os_interrupts_restore(were_off);
	sim.here = was_here;
}

/* One that arrives during another is latched, as in hardware. */
static bool
deliver_nmi(int cpu, enum pmu_ring ring)
{
	struct sim_cpu *c = &sim.cpus[cpu];
	struct pmk_frame frame = {
		.address =
		    ring == PMU_USER ? SIM_USER_ADDRESS : SIM_KERNEL_ADDRESS,
		.pid = c->task == NULL ? 0 : c->task->pid,
		.tid = c->task == NULL ? 0 : c->task->tid,
		.user = ring == PMU_USER,
		.task = c->task == NULL ? (void *)c : c->task,
		.registers = c,
		.user_address = c->task == NULL ? 0 : SIM_USER_ADDRESS,
		.user_frame = c->task == NULL ? 0 : SIM_USER_FRAME,
		.user_bits = c->task == NULL ? 0 : 64,
		.user_registers = { 0, 1, 2, 3, 4, 5, SIM_USER_FRAME,
		    SIM_USER_SP, SIM_USER_ADDRESS, 9, 10, 11, 12, 13, 14, 15,
		    16 },
	};
	int was_here = sim.here;
	bool claimed;

	sim.here = cpu;
	c->in_nmi = true;
	do {
		c->nmi_pending = false;
		claimed = sim.loaded && pmk_nmi(&frame);
		sim.nmis++;
		sim.unknown_nmis += !claimed;
	} while (c->nmi_pending && !c->nmi_held);
	c->in_nmi = false;
	sim.here = was_here;
	return (claimed);
}

bool
sim_nmi(int cpu)
{
	return (deliver_nmi(cpu, PMU_KERNEL));
}

static void
work(int cpu, enum pmu_ring ring, const uint64_t *step, uint64_t repeats)
{
	struct sim_cpu *c = &sim.cpus[cpu];

	pmu_run(sim.pmu, cpu, ring, step, repeats);
	for (int signal = 0; signal < PMU_SIGNALS; signal++) {
		c->truth[ring][signal] += step[signal] * repeats;
		if (c->task != NULL)
			c->task->truth[ring][signal] += step[signal] * repeats;
	}
	if (!pmu_take_interrupt(sim.pmu, cpu) || c->lvt_masked)
		return;
	c->lvt_masked = pmu_masks_lvt(sim.pmu);
	c->nmi_pending = true;
	if (!c->nmi_held && !c->in_nmi)
		deliver_nmi(cpu, ring);
}

static uint64_t
least(uint64_t a, uint64_t b)
{
	return (a < b ? a : b);
}

void
sim_run(int cpu, enum pmu_ring ring, const uint64_t step[PMU_SIGNALS],
    uint64_t repeats)
{
	while (repeats > 0) {
		uint64_t part = least(repeats,
		    pmu_repeats_to_interrupt(sim.pmu, cpu, ring, step));

		work(cpu, ring, step, part);
		repeats -= part;
	}
}

void
sim_execute(int cpu, enum pmu_ring ring, uint64_t instructions)
{
	static const uint64_t step[PMU_SIGNALS] = {
		[PMU_INSTRUCTIONS] = 1, [PMU_CYCLES] = 1
	};

	sim_run(cpu, ring, step, instructions);
}

/* The rings share the way to an overflow, so this goes half of it at a time. */
static uint64_t
next_event(int cpu, uint64_t until)
{
	const struct sim_cpu *c = &sim.cpus[cpu];

	for (int ring = 0; ring < PMU_RINGS; ring++) {
		uint64_t steps = 1 +
		    (pmu_repeats_to_interrupt(
			 sim.pmu, cpu, ring, c->rates[ring]) -
			1) /
			PMU_RINGS;

		if (steps <= (until - sim.now) / SIM_STEP_NS + 1)
			until = least(until,
			    (sim.now / SIM_STEP_NS + steps) * SIM_STEP_NS);
	}
	if (c->timer != 0)
		until = least(until, c->timer > sim.now ? c->timer : sim.now);
	return (until);
}

static void
tick(void *unused)
{
	(void)unused;
	sim.cpus[sim.here].timer = 0;
	sim.ticks++;
	pmk_tick();
}

void
sim_step(uint64_t until)
{
	uint64_t steps;

	for (int cpu = 0; cpu < sim.ncpus; cpu++)
		if (sim.cpus[cpu].online)
			until = next_event(cpu, until);
	steps = until / SIM_STEP_NS - sim.now / SIM_STEP_NS;
	sim.now = until;
	for (int cpu = 0; cpu < sim.ncpus && steps > 0; cpu++)
		for (int ring = 0; ring < PMU_RINGS; ring++)
			if (sim.cpus[cpu].online)
				work(cpu, ring, sim.cpus[cpu].rates[ring],
				    steps);
	for (int cpu = 0; cpu < sim.ncpus; cpu++)
		if (sim.cpus[cpu].timer != 0 && sim.cpus[cpu].timer <= sim.now)
			sim_interrupt(cpu, tick, NULL);
}

void
sim_advance(uint64_t ns)
{
	for (uint64_t until = sim.now + ns; sim.now < until;)
		sim_step(until);
}
