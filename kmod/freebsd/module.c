/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Loads and unloads the module on FreeBSD. */

#include "glue.h"

#include <sys/module.h>
#include <sys/pmckern.h>

static bool loaded;

static int
load(void)
{
	int error;

	if (pmc_kernel_version == 0) {
		printf("pmcd: the kernel needs \"options HWPMC_HOOKS\"\n");
		return (ENXIO);
	}
	if ((error = pmk_clock_init()) != 0 || (error = pmk_tasks_init()) != 0)
		return (error);
	if ((error = pmk_waker_init()) != 0)
		goto no_waker;
	if ((error = pmk_machine_init()) != 0)
		goto no_machine;
	if ((error = pmk_device_init()) == 0) {
		loaded = true;
		return (0);
	}

	pmk_machine_exit();
no_machine:
	pmk_waker_exit();
no_waker:
	pmk_tasks_exit();
	pmk_unload();
	return (error);
}

/* With the device closed, the counters and timers have stopped. */
static int
unload(void)
{
	int error;

	if ((error = pmk_device_exit()) != 0)
		return (error);
	pmk_tasks_exit();
	pmk_machine_exit();
	pmk_waker_exit();
	pmk_unload();
	pmk_memory_sweep();
	loaded = false;
	return (0);
}

static int
on_event(module_t module __unused, int event, void *argument __unused)
{
	switch (event) {
	case MOD_LOAD:
		return (load());
	case MOD_UNLOAD: /* also follows a load that failed */
		return (loaded ? unload() : 0);
	default:
		return (EOPNOTSUPP);
	}
}

static moduledata_t module = { "pmcd", on_event, NULL };

/* Late enough for a preloaded module to find every CPU running. */
DECLARE_MODULE(pmcd, module, SI_SUB_SMP + 1, SI_ORDER_ANY);
MODULE_VERSION(pmcd, PMK_VERSION);

/*
 * hwpmc takes its hooks without looking at who has them.  The linker admits
 * one provider of an interface, so claiming hwpmc's keeps it out.
 */
MODULE_VERSION(pmc, PMC_VERSION);
