/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * Gives the core the time on FreeBSD.
 *
 * Reading some timecounters, such as the i8254, takes a spin lock, so an NMI
 * must not call sbinuptime().  It adds the TSC's progress to the last time that
 * its CPU read outside an NMI.  A callout keeps that time recent, because the
 * two clocks drift apart.
 */

#include "glue.h"

#include <sys/callout.h>
#include <sys/smp.h>

#include <machine/clock.h>

#define REFRESH_SBT (SBT_1S / 10)

/* Two seconds or more, and little enough to multiply by a billion. */
#define CYCLES_MAX (UINT64_C(1) << 33)

struct reading {
	uint64_t ns, tsc;
};

/* Only its own CPU uses the readings, with interrupts off or in an NMI. */
static struct cpu_clock {
	struct reading
	    readings[2]; /* an NMI may interrupt the writing of one */
	u_int latest;
	bool in_nmi;
	uint64_t nmi_ns; /* the last time that an NMI was given */
	struct callout refresh;
} __aligned(CACHE_LINE_SIZE) clocks[MAXCPU];

static uint64_t tsc_hz;

static uint64_t
read_timecounter(struct cpu_clock *clock)
{
	struct reading *next = &clock->readings[!clock->latest];

	next->ns = sbttons(sbinuptime());
	next->tsc = rdtsc();
	atomic_store_rel_int(&clock->latest, !clock->latest);
	/* The time never goes back, but an NMI's lead is not built upon. */
	return (MAX(next->ns, atomic_load_64(&clock->nmi_ns)));
}

static uint64_t
extrapolate(struct cpu_clock *clock)
{
	const struct reading *last = &clock->readings[clock->latest];
	uint64_t tsc = rdtsc();
	uint64_t cycles =
	    tsc > last->tsc ? MIN(tsc - last->tsc, CYCLES_MAX) : 0;

	clock->nmi_ns =
	    MAX(clock->nmi_ns, last->ns + cycles * 1000000000 / tsc_hz);
	return (clock->nmi_ns);
}

/* Leaving a critical section may switch threads, so it cannot be used here. */
uint64_t
pmk_os_now(void)
{
	register_t state = intr_disable();
	struct cpu_clock *clock = &clocks[curcpu];
	uint64_t ns =
	    clock->in_nmi ? extrapolate(clock) : read_timecounter(clock);

	intr_restore(state);
	return (ns);
}

void
pmk_clock_note_nmi(bool inside)
{
	clocks[curcpu].in_nmi = inside;
}

static void
refresh_after(u_int cpu, sbintime_t delay, callout_func_t *function)
{
	callout_reset_sbt_on(&clocks[cpu].refresh, delay, 0, function, NULL,
	    cpu, C_DIRECT_EXEC | C_PREL(1));
}

static void
on_refresh(void *argument __unused)
{
	pmk_os_now();
	refresh_after(curcpu, REFRESH_SBT, on_refresh);
}

void
pmk_clock_start(void)
{
	u_int cpu;

	CPU_FOREACH(cpu)
		refresh_after(cpu, 0, on_refresh);
}

void
pmk_clock_stop(void)
{
	u_int cpu;

	CPU_FOREACH(cpu)
		callout_drain(&clocks[cpu].refresh);
}

int
pmk_clock_init(void)
{
	u_int cpu;

	if ((tsc_hz = atomic_load_acq_64(&tsc_freq)) == 0) {
		printf("pmcd: the TSC is off; remove machdep.disable_tsc from "
		       "loader.conf\n");
		return (ENXIO);
	}
	CPU_FOREACH(cpu)
		callout_init(&clocks[cpu].refresh, 1);
	return (0);
}
