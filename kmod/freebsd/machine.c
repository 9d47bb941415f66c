/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Gives the core its CPUs, registers, timers and NMI on FreeBSD. */

#include "glue.h"

/* clang-format off */
#include <sys/bus.h>
#include <sys/callout.h>
#include <sys/eventhandler.h>
#include <sys/pmckern.h>
#include <sys/sched.h>
#include <sys/smp.h>

#include <vm/vm.h>
#include <vm/pmap.h>

#include <machine/cpu.h>
#include <machine/intr_machdep.h>
#include <machine/md_var.h>
#include <machine/specialreg.h>
#include <x86/apicreg.h>
#include <x86/apicvar.h>
/* clang-format on */

/* Both changed on the way to FreeBSD 15; the Makefile looks at the headers. */
#ifndef HAVE_LAPIC_PCINT
#define lapic_enable_pcint lapic_enable_pmc
#define lapic_reenable_pcint lapic_reenable_pmc
#define lapic_disable_pcint lapic_disable_pmc
#endif
#ifndef HAVE_NMI_HANDLERS
#define nmi_register_handler(handler) atomic_store_ptr(&pmc_intr, handler)
#define nmi_remove_handler(handler) atomic_store_ptr(&pmc_intr, NULL)
#endif

static char *apic_page; /* unless the APIC is reached by MSRs */
static struct callout timers[MAXCPU];
static eventhandler_tag suspend_tag, resume_tag, shutdown_tag;

/* CPUs come and go only around sleep. */
static struct sx cpus_lock;
SX_SYSINIT(pmcd_cpus, &cpus_lock, "pmcd cpus");

unsigned
pmk_os_cpu(void)
{
	return (curcpu);
}

void
pmk_os_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	cpuid_count(leaf, subleaf, regs);
}

uint64_t
pmk_os_rdpmc(uint32_t index)
{
	return (rdpmc(index));
}

bool
pmk_os_user_rdpmc(void)
{
	return ((rcr4() & CR4_PCE) != 0);
}

uint64_t
pmk_os_rdmsr(uint32_t msr)
{
	return (rdmsr(msr));
}

void
pmk_os_wrmsr(uint32_t msr, uint64_t value)
{
	wrmsr(msr, value);
}

bool
pmk_os_try_rdmsr(uint32_t msr, uint64_t *value)
{
	return (rdmsr_safe(msr, value) == 0);
}

bool
pmk_os_try_wrmsr(uint32_t msr, uint64_t value)
{
	return (wrmsr_safe(msr, value) == 0);
}

void
pmk_os_unmask(void)
{
	lapic_reenable_pcint();
}

/* The kernel has no call for this register. */
void
pmk_os_unmask_ibs(unsigned slot)
{
	unsigned index = LAPIC_EXT_LVT0 + slot;

	if (apic_page == NULL)
		wrmsr(MSR_APIC_000 + index, APIC_LVT_DM_NMI);
	else
		*(volatile uint32_t *)(apic_page + index * LAPIC_MEM_MUL) =
		    APIC_LVT_DM_NMI;
}

static void
on_timer(void *argument __unused)
{
	spinlock_enter();
	pmk_tick();
	spinlock_exit();
}

/* A direct callout runs in the clock's interrupt, on the CPU that it names. */
void
pmk_os_timer(uint64_t when_ns)
{
	if (when_ns != 0)
		callout_reset_sbt_on(&timers[curcpu], nstosbt(when_ns), 0,
		    on_timer, NULL, curcpu, C_ABSOLUTE | C_DIRECT_EXEC);
	else
		callout_stop(&timers[curcpu]);
}

/* Unlike intr_disable(), this keeps interrupts off across a caught fault. */
unsigned long
pmk_os_interrupts_off(void)
{
	spinlock_enter();
	return (0);
}

void
pmk_os_interrupts_restore(unsigned long state __unused)
{
	spinlock_exit();
}

/* A spin mutex would need initializing, and does not fit struct pmk_spin. */
void
pmk_os_lock(struct pmk_spin *lock)
{
	while (!atomic_cmpset_acq_32(&lock->word, 0, 1))
		while (atomic_load_32(&lock->word) != 0)
			cpu_spinwait();
}

void
pmk_os_unlock(struct pmk_spin *lock)
{
	atomic_store_rel_32(&lock->word, 0);
}

void
pmk_os_hold_cpus(void)
{
	sx_xlock(&cpus_lock);
}

void
pmk_os_free_cpus(void)
{
	sx_xunlock(&cpus_lock);
}

static bool
has(const struct pmk_cpus *set, u_int cpu)
{
	return (cpu < PMK_CPUS_MAX && (set->bits[cpu / 64] >> cpu % 64 & 1));
}

static void
run_here(void (*function)(void *), void *argument)
{
	spinlock_enter();
	function(argument);
	spinlock_exit();
}

/*
 * This CPU stays out of the rendezvous, where it would hold a lock that ranks
 * after the callouts'.
 */
void
pmk_os_call(
    const struct pmk_cpus *set, void (*function)(void *), void *argument)
{
	cpuset_t others;
	u_int cpu;

	CPU_ZERO(&others);
	sched_pin();
	CPU_FOREACH(cpu)
		if (cpu != curcpu && has(set, cpu))
			CPU_SET(cpu, &others);
	if (!CPU_EMPTY(&others))
		smp_rendezvous_cpus(others, smp_no_rendezvous_barrier, function,
		    smp_no_rendezvous_barrier, argument);
	if (has(set, curcpu))
		run_here(function, argument);
	sched_unpin();
}

/* Moves the current thread to a CPU, or with NOCPU sets it free again. */
static void
go_to(int cpu)
{
	thread_lock(curthread);
	if (cpu != NOCPU)
		sched_bind(curthread, cpu);
	else
		sched_unbind(curthread);
	thread_unlock(curthread);
}

/* The kernel recovers from a fault in a thread, but not in an interrupt. */
void
pmk_os_visit(
    const struct pmk_cpus *set, void (*function)(void *), void *argument)
{
	u_int cpu;

	CPU_FOREACH(cpu) {
		if (has(set, cpu)) {
			go_to(cpu);
			run_here(function, argument);
		}
	}
	go_to(NOCPU);
}

void
pmk_os_broadcast(void (*function)(void *), void *argument)
{
	struct pmk_cpus all;

	memset(&all, 0xff, sizeof(all));
	pmk_os_call(&all, function, argument);
}

/*
 * The kernel's profiler is hwpmc, which cannot be loaded beside this module.
 * So there is never anything to give way to.
 */
enum pmk_watch
pmk_os_watch(void)
{
	return (PMK_CAN_YIELD);
}

bool
pmk_os_profiling(void)
{
	return (false);
}

bool
pmk_os_reserve(uint32_t select __unused, uint32_t counter __unused)
{
	return (true);
}

void
pmk_os_unreserve(uint32_t select __unused, uint32_t counter __unused)
{
}

static int
on_nmi(struct trapframe *registers)
{
	const struct pmk_frame frame = pmk_frame_of(registers);
	bool ours;

	pmk_clock_note_nmi(true);
	ours = pmk_nmi(&frame);
	pmk_clock_note_nmi(false);
	return (ours);
}

/* Returns the last CPU's error, if any had one. */
static int
set_all(bool up)
{
	u_int cpu;
	int error, result = 0;

	pmk_os_hold_cpus();
	CPU_FOREACH(cpu) {
		go_to(cpu);
		if (!up)
			pmk_cpu_down();
		else if ((error = pmk_cpu_up()) != 0)
			result = error;
	}
	go_to(NOCPU);
	pmk_os_free_cpus();
	return (result);
}

static void
on_suspend(void *argument __unused)
{
	set_all(false);
}

static void
on_resume(void *argument __unused)
{
	set_all(true);
}

/* After a panic the other CPUs have stopped, and cannot be called. */
static void
on_shutdown(void *argument __unused, int how __unused)
{
	if (SCHEDULER_STOPPED() || KERNEL_PANICKED())
		pmk_halt();
	else
		pmk_yield(true);
}

int
pmk_machine_init(void)
{
	u_int cpu;
	int error;

	CPU_FOREACH(cpu)
		callout_init(&timers[cpu], 1);
	if ((error = set_all(true)) == ENODEV)
		printf("pmcd: a CPU has no performance counters; a virtual "
		       "machine needs its hypervisor to provide a PMU\n");
	if (error != 0)
		return (error);
	if (!lapic_enable_pcint()) {
		printf("pmcd: the local APIC has no performance interrupt\n");
		return (ENXIO);
	}
	if (!x2apic_mode)
		apic_page = pmap_mapdev(lapic_paddr, PAGE_SIZE);
	nmi_register_handler(on_nmi);
	suspend_tag = EVENTHANDLER_REGISTER(
	    power_suspend_early, on_suspend, NULL, EVENTHANDLER_PRI_ANY);
	resume_tag = EVENTHANDLER_REGISTER(
	    power_resume, on_resume, NULL, EVENTHANDLER_PRI_ANY);
	shutdown_tag = EVENTHANDLER_REGISTER(
	    shutdown_pre_sync, on_shutdown, NULL, SHUTDOWN_PRI_DEFAULT);
	return (0);
}

/* An NMI that nobody claims can panic the machine, so the handler goes last. */
void
pmk_machine_exit(void)
{
	u_int cpu;

	EVENTHANDLER_DEREGISTER(power_suspend_early, suspend_tag);
	EVENTHANDLER_DEREGISTER(power_resume, resume_tag);
	EVENTHANDLER_DEREGISTER(shutdown_pre_sync, shutdown_tag);
	CPU_FOREACH(cpu)
		callout_drain(&timers[cpu]);
	if (apic_page != NULL)
		pmap_unmapdev(apic_page, PAGE_SIZE);
	lapic_disable_pcint();
	nmi_remove_handler(on_nmi);
	/*
	 * A CPU takes no interrupt within an NMI, so this waits for the last.
	 */
	smp_rendezvous(NULL, NULL, NULL, NULL);
}
