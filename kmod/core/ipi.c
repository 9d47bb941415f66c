/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Runs a function on a set of CPUs, by inter-processor interrupts. */

#include "core.h"

struct call {
	pmk_cpu_fn *function;
	void *argument;
};

static void
run_here(void *argument)
{
	const struct call *call = argument;
	struct pmk_cpu *cpu = pmk_this_cpu();

	if (cpu == NULL || !cpu->online)
		return;
	pmk_cpu_enter(cpu);
	call->function(cpu, call->argument);
	pmk_cpu_leave(cpu);
}

void
pmk_cpus_call(const struct pmk_cpus *set, pmk_cpu_fn *function, void *argument)
{
	bool any = false;

	PMK_FOREACH_CPU(id, set) {
		if (pmk_set_has(&pmk_online, id))
			any = true;
		else if (pmk_cpus[id] != NULL)
			function(pmk_cpus[id], argument);
	}
	if (any)
		pmk_os_call(
		    set, run_here, &(struct call){ function, argument });
}

void
pmk_cpus_visit(const struct pmk_cpus *set, pmk_cpu_fn *function, void *argument)
{
	pmk_os_visit(set, run_here, &(struct call){ function, argument });
}
