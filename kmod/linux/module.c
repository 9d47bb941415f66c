/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * Loads and unloads the module on Linux, and gives the core its CPUs,
 * registers, timers and NMI.
 */

#include "glue.h"

#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/nmi.h>
#include <linux/smp.h>
#include <linux/syscore_ops.h>
#include <linux/timekeeping.h>

#include <asm/apic.h>
#include <asm/msr.h>
#include <asm/nmi.h>
#include <asm/special_insns.h>

static DEFINE_PER_CPU(struct hrtimer, timers);
static int hotplug_state;
static bool loaded;

unsigned
pmk_os_cpu(void)
{
	return (raw_smp_processor_id());
}

void
pmk_os_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	cpuid_count(leaf, subleaf, &regs[0], &regs[1], &regs[2], &regs[3]);
}

uint64_t
pmk_os_rdpmc(uint32_t index)
{
	return (pmk_read_pmc(index));
}

bool
pmk_os_user_rdpmc(void)
{
	return ((__read_cr4() & X86_CR4_PCE) != 0);
}

uint64_t
pmk_os_rdmsr(uint32_t msr)
{
	uint64_t value;

	rdmsrq(msr, value);
	return (value);
}

/*
 * A hypervisor may refuse a bit that CPUID allows, such as AnyThread.  That is
 * no cause for a warning: the select then reads wrong, and is given up.
 */
void
pmk_os_wrmsr(uint32_t msr, uint64_t value)
{
	wrmsrq_safe(msr, value);
}

bool
pmk_os_try_rdmsr(uint32_t msr, uint64_t *value)
{
	return (rdmsrq_safe(msr, value) == 0);
}

bool
pmk_os_try_wrmsr(uint32_t msr, uint64_t value)
{
	return (wrmsrq_safe(msr, value) == 0);
}

/* apic_write() became a static call, which is not exported. */
void
pmk_os_unmask(void)
{
	apic->write(APIC_LVTPC, APIC_DM_NMI);
}

void
pmk_os_unmask_ibs(unsigned slot)
{
	apic->write(APIC_EILVTn(slot), APIC_DM_NMI);
}

uint64_t
pmk_os_now(void)
{
	return (ktime_get_mono_fast_ns());
}

void
pmk_os_timer(uint64_t when_ns)
{
	struct hrtimer *timer = this_cpu_ptr(&timers);

	if (when_ns != 0)
		hrtimer_start(timer, when_ns, HRTIMER_MODE_ABS_PINNED_HARD);
	else
		hrtimer_try_to_cancel(timer);
}

static enum hrtimer_restart
on_timer(struct hrtimer *timer)
{
	pmk_tick();
	return (HRTIMER_NORESTART);
}

unsigned long
pmk_os_interrupts_off(void)
{
	unsigned long flags;

	local_irq_save(flags);
	return (flags);
}

void
pmk_os_interrupts_restore(unsigned long flags)
{
	local_irq_restore(flags);
}

/* The architecture's lock needs no setting up, and spins on PREEMPT_RT too. */
static_assert(sizeof(arch_spinlock_t) <= sizeof(struct pmk_spin));

void
pmk_os_lock(struct pmk_spin *lock)
{
	arch_spin_lock((arch_spinlock_t *)lock);
}

void
pmk_os_unlock(struct pmk_spin *lock)
{
	arch_spin_unlock((arch_spinlock_t *)lock);
}

void
pmk_os_hold_cpus(void)
{
	cpus_read_lock();
}

void
pmk_os_free_cpus(void)
{
	cpus_read_unlock();
}

void
pmk_os_call(
    const struct pmk_cpus *set, void (*function)(void *), void *argument)
{
	static struct cpumask mask; /* requests run one at a time */

	bitmap_copy(cpumask_bits(&mask), (const unsigned long *)set->bits,
	    min_t(unsigned, NR_CPUS, PMK_CPUS_MAX));
	on_each_cpu_mask(&mask, function, argument, true);
}

void
pmk_os_visit(
    const struct pmk_cpus *set, void (*function)(void *), void *argument)
{
	pmk_os_call(set, function, argument);
}

void
pmk_os_broadcast(void (*function)(void *), void *argument)
{
	on_each_cpu(function, argument, true);
}

static int
on_nmi(unsigned type, struct pt_regs *regs)
{
	struct pmk_frame frame = pmk_frame_of(regs);

	pmk_device_identify(&frame);
	return (pmk_nmi(&frame) ? NMI_HANDLED : NMI_DONE);
}

/* After loading, an unusable CPU is ignored rather than kept offline. */
static int
on_online(unsigned cpu)
{
	int error = pmk_cpu_up();

	if (error == ENODEV)
		pr_err("CPU %u has no performance counters; a virtual machine "
		       "needs its hypervisor to provide a PMU\n",
		    cpu);
	else if (error != 0)
		pr_err("cannot use CPU %u: error %d\n", cpu, error);
	return (loaded ? 0 : -error);
}

static int
on_offline(unsigned cpu)
{
	pmk_cpu_down();
	return (0);
}

/*
 * Sleep takes every CPU offline but the one that runs these.  Their interface
 * changed within the 6.12 series, so Kbuild looks at the header.
 */
#ifdef HAVE_STRUCT_SYSCORE
#define SLEEP_PARAMETERS void *unused
#define watch_sleep() register_syscore(&sleeper)
#define unwatch_sleep() unregister_syscore(&sleeper)
static struct syscore_ops sleep_ops;
static struct syscore sleeper = { .ops = &sleep_ops };
#else
#define SLEEP_PARAMETERS void
#define watch_sleep() register_syscore_ops(&sleep_ops)
#define unwatch_sleep() unregister_syscore_ops(&sleep_ops)
#endif

static int
on_suspend(SLEEP_PARAMETERS)
{
	pmk_cpu_down();
	return (0);
}

static void
on_resume(SLEEP_PARAMETERS)
{
	pmk_cpu_up();
}

static struct syscore_ops sleep_ops = { .suspend = on_suspend,
	.resume = on_resume };

static int __init
pmcd_init(void)
{
	int cpu, error;

	for_each_possible_cpu(cpu)
		pmk_timer_setup(per_cpu_ptr(&timers, cpu), on_timer);
	if ((error = pmk_tasks_init()) != 0)
		return (error);
	error = hotplug_state = cpuhp_setup_state(
	    CPUHP_AP_ONLINE_DYN, "pmcd:online", on_online, on_offline);
	if (error < 0)
		goto no_cpus;
	loaded = true;
	if ((error = register_nmi_handler(NMI_LOCAL, on_nmi, 0, "pmcd")) != 0)
		goto no_nmi;
	watch_sleep();
	if ((error = pmk_device_init()) == 0)
		return (0);

	unwatch_sleep();
	unregister_nmi_handler(NMI_LOCAL, "pmcd");
no_nmi:
	cpuhp_remove_state_nocalls(hotplug_state);
no_cpus:
	pmk_tasks_exit();
	pmk_device_quiesce();
	pmk_unload();
	return (error);
}

/* The device is closed, so the counters and timers have stopped. */
static void __exit
pmcd_exit(void)
{
	pmk_device_exit();
	pmk_shutdown_exit();
	pmk_profiler_exit();
	unwatch_sleep();
	cpuhp_remove_state_nocalls(hotplug_state);
	pmk_tasks_exit();
	unregister_nmi_handler(NMI_LOCAL, "pmcd");
	pmk_device_quiesce();
	pmk_unload();
}

module_init(pmcd_init);
module_exit(pmcd_exit);
MODULE_DESCRIPTION("Performance counter access for pmcd");
MODULE_LICENSE("Dual BSD/GPL");
