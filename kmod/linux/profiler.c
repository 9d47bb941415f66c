/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * Shares the PMU with perf on Linux.
 *
 * perf reserves the counters for its first hardware event and releases them
 * after its last, in a thread and under one mutex.  Probes on those two calls
 * tell whether it has the PMU, and run before it touches a register.  They may
 * not sleep, so they wait for no request and take none of perf's locks.
 */

#include "glue.h"

#include <linux/kprobes.h>
#include <linux/nmi.h>
#include <linux/perf_event.h>

#include <asm/nmi.h>

#define NO_MSR (~0U) /* the reservation ignores it */
#define NO_EVENT 0xffff

/* True until perf is seen to let go, as it may have begun before the probes. */
static bool profiling = true;

/* The module's own calls fire the probes too.  Set with preemption off. */
static DEFINE_PER_CPU(bool, own_call);
static DEFINE_PER_CPU(enum pmk_watch, own_result);

static bool mediated; /* KVM has made a guest that drives the PMU itself */

/* A probe that is a breakpoint has interrupts off, and cannot wait for CPUs. */
static bool
can_wait(void)
{
	return (!IS_ENABLED(CONFIG_PREEMPT_RT) && !irqs_disabled());
}

static void
give_way(void)
{
	WRITE_ONCE(profiling, true);
	if (can_wait())
		pmk_yield(false);
}

static int
on_reserve(struct kprobe *probe, struct pt_regs *regs)
{
	uint32_t kept;

	if (this_cpu_read(own_call)) {
		this_cpu_write(
		    own_result, can_wait() ? PMK_CAN_YIELD : PMK_CAN_WATCH);
		return (0);
	}
	give_way();
	/*
	 * The reservation ignores the MSRs that perf names on Intel's version
	 * 6, so the call is made to ask for a counter by its older MSR.
	 */
	if ((kept = pmk_reserved_msr()) != 0)
		regs->di = kept;
	return (0);
}

static int
on_release(struct kprobe *probe, struct pt_regs *regs)
{
	if (!this_cpu_read(own_call))
		WRITE_ONCE(profiling, false);
	return (0);
}

/* Such a guest takes no reservation, and may run at any time from now on. */
static int
on_mediated(struct kprobe *probe, struct pt_regs *regs)
{
	WRITE_ONCE(mediated, true);
	give_way();
	return (0);
}

static struct kprobe guest_probe = { .symbol_name = "perf_create_mediated_pmu",
	.pre_handler = on_mediated };
static struct kprobe reserve_probe = { .symbol_name = "reserve_perfctr_nmi",
	.pre_handler = on_reserve };
static struct kprobe release_probe = { .symbol_name = "release_perfctr_nmi",
	.pre_handler = on_release };
static struct kprobe *probes[] = { &release_probe, &reserve_probe };
static bool tried, probed, guests_probed;

void
pmk_profiler_init(void)
{
	if (tried)
		return;
	tried = true;
	probed = register_kprobes(probes, ARRAY_SIZE(probes)) == 0;
	guests_probed = IS_ENABLED(CONFIG_PERF_GUEST_MEDIATED_PMU) &&
	    register_kprobe(&guest_probe) == 0;
}

void
pmk_profiler_exit(void)
{
	if (guests_probed)
		unregister_kprobe(&guest_probe);
	if (probed)
		unregister_kprobes(probes, ARRAY_SIZE(probes));
}

/* Root can switch all probes off at any time, so this fires one to see. */
static enum pmk_watch
test_probes(void)
{
	enum pmk_watch result;

	preempt_disable();
	this_cpu_write(own_result, PMK_BLIND);
	this_cpu_write(own_call, true);
	reserve_perfctr_nmi(NO_MSR);
	this_cpu_write(own_call, false);
	result = this_cpu_read(own_result);
	preempt_enable();
	return (result);
}

/*
 * perf reserves the PMU before it finds that an event does not exist, and then
 * releases it if it has no other.  It writes no register meanwhile, and other
 * callers only wait.  ENOENT means that it has no driver for this PMU.
 */
static void
ask_perf(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = NO_EVENT,
		.disabled = 1,
		.exclude_guest = 1 };
	struct perf_event *event = perf_event_create_kernel_counter(
	    &attr, raw_smp_processor_id(), NULL, NULL, NULL);

	if (!IS_ERR(event))
		perf_event_release_kernel(event);
	else if (PTR_ERR(event) == -ENOENT)
		WRITE_ONCE(profiling, false);
}

enum pmk_watch
pmk_os_watch(void)
{
	enum pmk_watch watch = test_probes();

	if (watch == PMK_BLIND)
		WRITE_ONCE(profiling, true);
	else if (READ_ONCE(profiling))
		ask_perf();
	return (watch == PMK_CAN_YIELD && READ_ONCE(mediated) ? PMK_CAN_WATCH :
								watch);
}

bool
pmk_os_profiling(void)
{
	return (READ_ONCE(profiling) || pmk_going_down());
}

bool
pmk_os_reserve(uint32_t select, uint32_t counter)
{
	bool done;

	this_cpu_write(own_call, true);
	done = reserve_perfctr_nmi(counter);
	if (done && !(done = reserve_evntsel_nmi(select)))
		release_perfctr_nmi(counter);
	this_cpu_write(own_call, false);
	return (done);
}

void
pmk_os_unreserve(uint32_t select, uint32_t counter)
{
	this_cpu_write(own_call, true);
	release_evntsel_nmi(select);
	release_perfctr_nmi(counter);
	this_cpu_write(own_call, false);
}
