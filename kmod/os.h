/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * The interface between the module's core and a kernel: first what the kernel's
 * glue calls, then what it provides.  The core is the same code on Linux, on
 * FreeBSD and in a user process.  An int result is 0 or a positive errno.
 *
 * Code runs at one of three levels:
 *
 *	thread	may sleep
 *	atomic	interrupts are off, and the scheduler's locks may be held
 *	NMI	may have interrupted anything, the core included
 *
 * A task is the kernel's handle for a thread.  The core only compares it.
 */

#ifndef PMCD_KMOD_OS_H
#define PMCD_KMOD_OS_H

#if defined(__KERNEL__)
#include <linux/bug.h>
#include <linux/errno.h>
#include <linux/stddef.h>
#include <linux/string.h>
#include <linux/types.h>
#elif defined(_KERNEL)
#include <sys/param.h>
#include <sys/systm.h>
#include <sys/errno.h>
#else
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#endif

#include "abi.h"

/*
 * Reports a broken invariant once, at any level, and evaluates to the
 * condition.  In a user process, which is a test, it aborts instead.
 */
#if defined(__KERNEL__)
#define PMK_WARN_ONCE(broken) WARN_ON_ONCE(broken)
#elif defined(_KERNEL)
#define PMK_WARN_ONCE(broken) ({ (broken) ? pmk_os_warn(#broken) : false; })
bool pmk_os_warn(const char *condition); /* returns true */
#else
#define PMK_WARN_ONCE(broken) ({ (broken) ? (abort(), true) : false; })
#endif

struct pmk_viewer;

/* What an NMI interrupted. */
struct pmk_frame {
	uint64_t address;
	uint32_t pid;
	uint32_t tid;
	bool user;
	const void *task;
	void *registers; /* the glue's own; NULL once the NMI has returned */

	/* Where the task is, or last was, in user mode; 0 if unknown. */
	uint64_t user_address;
	uint64_t user_frame;
	unsigned user_bits; /* 32 or 64; 0 if the registers are unknown */
	uint64_t user_registers[PMK_REGISTERS]; /* as in pmk_stack_copy */
};

/* A spin lock, free when zeroed. */
struct pmk_spin {
	uint32_t word;
};

/* What the glue can do about the kernel's own profiler. */
enum pmk_watch {
	PMK_BLIND,     /* nothing but pmk_os_reserve() */
	PMK_CAN_WATCH, /* pmk_os_profiling() is right */
	PMK_CAN_YIELD  /* and pmk_yield() comes before the profiler starts */
};

/* Room for the argument of any request. */
union pmk_argument {
	uint32_t number;
	struct pmk_info info;
	struct pmk_description description;
	struct pmk_batch batch;
	struct pmk_load load;
	struct pmk_bind bind;
	struct pmk_context context;
	struct pmk_move move;
	struct pmk_read_cpus read_cpus;
	struct pmk_read_context read_context;
	struct pmk_make_ring ring;
	struct pmk_view view;
};

/*
 * THE CORE'S ENTRY POINTS
 *
 * Loading is pmk_cpu_up() for each online CPU, and fails if one of them does:
 * ENODEV means that the CPU has no PMU.  The same pair serves hotplug and
 * sleep.  Both run on the CPU itself, never while pmk_os_hold_cpus() is in
 * effect, and at thread level, though a CPU that was up before may come and go
 * with interrupts off.  One that is down may still switch tasks.
 * pmk_unload() frees all, once the device is closed and no hook can run; the
 * core may be loaded again afterwards.
 */
int pmk_cpu_up(void);
void pmk_cpu_down(void);
void pmk_unload(void);

/*
 * The device, at thread level.  The glue admits one opener, and runs one of
 * these at a time.  It copies a request's argument in and, on success, out.
 * An unknown request is ENOTTY.  Nothing is mapped any more at pmk_close().
 */
int pmk_ioctl(unsigned long request, void *argument);
void pmk_close(void);

/*
 * The memory, from pmk_os_ring_alloc(), that a mapping of this offset and
 * length shows, or NULL.  It may run beside pmk_ioctl().
 */
void *pmk_ring_memory(uint64_t offset, uint64_t length);

/*
 * A view's descriptor, at thread level, beside anything else.  A read fills in
 * the reading and says how many of its bytes count.
 */
int pmk_view_read(struct pmk_viewer *, struct pmk_view_reading *, size_t *);
void pmk_view_close(struct pmk_viewer *);

/*
 * The scheduler's hooks, due while pmk_os_hooks() has them on, and harmless at
 * other times.  pmk_switch() is atomic, and names the task that this CPU runs
 * from now on; NULL will do for one that is not watched.  The others concern
 * the current task, and do not sleep.  pmk_fork() comes before the child first
 * runs, but after pmk_os_walk() can find it.  pmk_exit() comes after
 * pmk_os_exiting() has become true.
 */
void pmk_switch(const void *task);
void pmk_fork(const void *child, bool thread);
void pmk_exec(bool privileged);
void pmk_exit(void);

/*
 * Yields the PMU, if it was acquired with PMK_GIVE_WAY or if told to always.
 * It needs interrupts on, but does not sleep, and may run beside anything.
 * pmk_os_profiling() must be true first.  The second names a counter that is
 * still reserved, or is 0.
 */
void pmk_yield(bool always);
uint32_t pmk_reserved_msr(void);

/* Stops this CPU's counters for good, in a panic.  NMI or atomic. */
void pmk_halt(void);

/* This CPU's timer has run out.  Atomic. */
void pmk_tick(void);

/* Any NMI, from loading to unloading.  True if the PMU caused it. */
bool pmk_nmi(const struct pmk_frame *);

/*
 * WHAT THE GLUE PROVIDES
 *
 * This CPU, at any level at which the caller cannot migrate.  The plain MSR
 * accessors are never given anything that should fault.  The pmk_os_try_ pair
 * returns false on a fault, and is used only under pmk_os_visit() and in
 * pmk_cpu_up().  pmk_os_unmask() sets the local APIC's performance interrupt
 * to NMI, unmasked.
 */
unsigned pmk_os_cpu(void);
void pmk_os_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t regs[4]);
uint64_t pmk_os_rdpmc(uint32_t index);
uint64_t pmk_os_rdmsr(uint32_t msr);
void pmk_os_wrmsr(uint32_t msr, uint64_t value);
bool pmk_os_try_rdmsr(uint32_t msr, uint64_t *value);
bool pmk_os_try_wrmsr(uint32_t msr, uint64_t value);
void pmk_os_unmask(void);

/* Whether the kernel lets user mode read this CPU's counters just now. */
bool pmk_os_user_rdpmc(void);

/* Sets that one of AMD's extended interrupts to NMI, unmasked. */
void pmk_os_unmask_ibs(unsigned slot);

/*
 * NMI or atomic.  The first lists the return addresses of a frame in the kernel
 * that has its registers, and says how many.  The second reads the current
 * task's user memory, and fails rather than fault.
 */
unsigned pmk_os_callers(const struct pmk_frame *, uint64_t *, unsigned most);
bool pmk_os_peek(void *to, uint64_t from, size_t);

/* At any level: CLOCK_MONOTONIC, and making the device readable. */
uint64_t pmk_os_now(void);
void pmk_os_wake(void);

/* Atomic.  Sets this CPU's one-shot timer to a time, or with 0 stops it. */
void pmk_os_timer(uint64_t when_ns);

/* Turning interrupts off nests.  Spin locks are for the atomic level only. */
unsigned long pmk_os_interrupts_off(void);
void pmk_os_interrupts_restore(unsigned long);
void pmk_os_lock(struct pmk_spin *);
void pmk_os_unlock(struct pmk_spin *);

/*
 * Thread level.  Holding keeps CPUs from coming and going.  With them held,
 * pmk_os_call() runs a function at the atomic level on each online CPU of a
 * set, perhaps on all at once, and waits.  pmk_os_visit() is the same, but
 * may be slow so as to let the function survive a fault.
 */
void pmk_os_hold_cpus(void);
void pmk_os_free_cpus(void);
void pmk_os_call(const struct pmk_cpus *, void (*)(void *), void *);
void pmk_os_visit(const struct pmk_cpus *, void (*)(void *), void *);

/* For pmk_yield(): as pmk_os_call() on every CPU, but with none held. */
void pmk_os_broadcast(void (*)(void *), void *);

/*
 * The first is for thread level, with the CPUs held and nothing reserved.  The
 * second, at any level, says whether the profiler has the PMU or is taking it.
 */
enum pmk_watch pmk_os_watch(void);
bool pmk_os_profiling(void);

/*
 * Atomic.  Keeps the kernel's own profiler off a general counter, which
 * is named by its oldest pair of MSRs.  False if the profiler has it.
 */
bool pmk_os_reserve(uint32_t select, uint32_t counter);
void pmk_os_unreserve(uint32_t select, uint32_t counter);

/*
 * Memory comes zeroed, or is NULL; freeing NULL does nothing.  The _atomic
 * pair does not sleep, and serves pmk_os_walk() and the hooks other than
 * pmk_switch().  The rest is for thread level.
 */
void *pmk_os_alloc(size_t);
void pmk_os_free(void *);
void *pmk_os_alloc_atomic(size_t);
void pmk_os_free_atomic(void *, size_t);
void *pmk_os_ring_alloc(size_t);
void pmk_os_ring_free(void *, size_t);
int pmk_os_copyin(void *to, uint64_t from, size_t);
int pmk_os_copyout(uint64_t to, const void *from, size_t);

/*
 * Thread level, with the CPUs not held.  The hooks must be on when this
 * returns, but may be slow to go off, which cannot fail.  Asking for the state
 * that they are in must be cheap.
 */
int pmk_os_hooks(bool on);

/*
 * Thread level.  Calls a function, which does not sleep, for the thread with
 * this id, or for each thread of its process; for none if there is none.  The
 * function may ask whether its task is exiting, and for the CPU on which it
 * runs, or last ran.
 */
void pmk_os_walk(
    uint32_t id, bool process, void (*)(const void *task, void *), void *);
bool pmk_os_exiting(const void *task);
unsigned pmk_os_task_cpu(const void *task);

/* The task that this CPU runs.  Thread level or atomic. */
const void *pmk_os_current(void);

/*
 * Thread level.  Gives the caller a descriptor that leads to pmk_view_read(),
 * and at its last close to pmk_view_close().
 */
int pmk_os_view(struct pmk_viewer *, int32_t *fd);

#endif
