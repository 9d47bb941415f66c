/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Hides the differences between the versions of Linux from 6.1 on. */

#ifndef PMCD_KMOD_LINUX_COMPAT_H
#define PMCD_KMOD_LINUX_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/sched/coredump.h>
#include <linux/version.h>

#include <asm/msr.h>

#if __has_include(<asm/cpuid/api.h>)
#include <asm/cpuid/api.h>
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 16, 0)
#define pmk_read_pmc(index)            \
	({                             \
		u64 value_;            \
		rdpmcl(index, value_); \
		value_;                \
	})
#undef rdmsrq
#define rdmsrq rdmsrl
#define rdmsrq_safe rdmsrl_safe
#define wrmsrq_safe wrmsrl_safe
#define EXIT_PARAMETERS struct task_struct *task
#else
#define pmk_read_pmc rdpmc
#define EXIT_PARAMETERS struct task_struct *task, bool group_dead
#endif

/* With control-flow integrity, a probe needs its tracepoint's exact type. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 18, 0)
#define CLONE_FLAGS_TYPE unsigned long
#else
#define CLONE_FLAGS_TYPE u64
#endif

static inline void
pmk_timer_setup(
    struct hrtimer *timer, enum hrtimer_restart (*function)(struct hrtimer *))
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
	hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	timer->function = function;
#else
	hrtimer_setup(
	    timer, function, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
#endif
}

/*
 * Whether the current task's owner may trace it.  Only its exec replaces this.
 */
#if __has_include(<linux/sched/exec_state.h>)
#include <linux/sched/exec_state.h>
#define pmk_is_dumpable()                                               \
	(READ_ONCE(rcu_dereference_protected(current->exec_state, true) \
		       ->dumpable) == TASK_DUMPABLE_OWNER)
#else
#define pmk_is_dumpable() (get_dumpable(current->mm) == SUID_DUMP_USER)
#endif

#endif
