/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * Follows threads on FreeBSD, through the hook that the kernel keeps for hwpmc.
 * It is called only for processes that are marked P_HWPMC.  A mark on one that
 * is not watched costs little time, so marks stay until the hooks go off.
 */

#include "glue.h"

#include <sys/epoch.h>
#include <sys/eventhandler.h>
#include <sys/pmckern.h>
#include <sys/smp.h>

/*
 * The scheduler does not report a thread's first run, so the thread does, on
 * its way to user mode.  This slot is one of those left to third parties.
 */
#define TDA_PMCD TDA_MOD1

static eventhandler_tag fork_tag;
static bool marking;

static void
switch_to(const struct thread *td)
{
	spinlock_enter();
	pmk_switch(td);
	spinlock_exit();
}

static void
on_first_run(struct thread *td, int slot __unused)
{
	switch_to(td);
}

static void
on_birth(struct thread *child, bool is_thread)
{
	pmk_fork(child, is_thread);
	ast_sched(child, TDA_PMCD);
}

static void
on_fork(void *argument __unused, struct proc *parent, struct proc *child,
    int flags __unused)
{
	if (!PMC_PROC_IS_USING_PMCS(parent))
		return;
	PROC_LOCK(child);
	child->p_flag |= P_HWPMC;
	PROC_UNLOCK(child);
	on_birth(FIRST_THREAD_IN_PROC(child), false);
}

static void
on_exec(const struct proc *p, const struct pmckern_procexec *exec)
{
	pmk_exec(exec->pm_credentialschanged || (p->p_flag & P_SUGID) != 0 ||
	    (p->p_flag2 & P2_NOTRACE) != 0);
}

/* Every thread's exit is reported, the last one of a process included. */
static int
hook(struct thread *td, int function, void *argument)
{
	switch (function) {
	case PMC_FN_CSW_IN:
		switch_to(td);
		break;
	case PMC_FN_CSW_OUT:
		switch_to(NULL);
		break;
	case PMC_FN_THR_CREATE:
		on_birth(td, true);
		break;
	case PMC_FN_PROCESS_EXEC:
		on_exec(td->td_proc, argument);
		break;
	case PMC_FN_THR_EXIT:
		pmk_exit();
		break;
	}
	return (0);
}

static void
unmark_all(void)
{
	struct proc *p;

	sx_slock(&allproc_lock);
	FOREACH_PROC_IN_SYSTEM(p) {
		if (!PMC_PROC_IS_USING_PMCS(p))
			continue;
		PROC_LOCK(p);
		p->p_flag &= ~P_HWPMC;
		PROC_UNLOCK(p);
	}
	sx_sunlock(&allproc_lock);
}

int
pmk_os_hooks(bool on)
{
	if (marking && !on) {
		unmark_all();
		pmk_memory_sweep();
	}
	marking = on;
	return (0);
}

/* Thread ids start above the last process id. */
void
pmk_os_walk(uint32_t id, bool process, void (*function)(const void *, void *),
    void *argument)
{
	struct thread *td, *named = NULL;
	struct proc *p = NULL;

	if (id <= PID_MAX && process)
		p = pfind(id);
	else if (id > PID_MAX && id <= INT32_MAX &&
	    (named = tdfind(id, -1)) != NULL)
		p = named->td_proc;
	if (p == NULL)
		return;
	if (marking)
		p->p_flag |= P_HWPMC;
	FOREACH_THREAD_IN_PROC(p, td) {
		if (!process && td != named)
			continue;
		function(td, argument);
		if (td->td_lastcpu == NOCPU)
			ast_sched(td, TDA_PMCD);
	}
	PROC_UNLOCK(p);
}

/*
 * Any other thread leaves its process's list, under the lock that a walk holds,
 * before its exit is reported.
 */
bool
pmk_os_exiting(const void *task)
{
	const struct thread *td = task;

	return ((td->td_proc->p_flag & P_WEXIT) != 0);
}

unsigned
pmk_os_task_cpu(const void *task)
{
	const struct thread *td = task;
	int cpu = __atomic_load_n(&td->td_oncpu, __ATOMIC_ACQUIRE);

	return (cpu != NOCPU ? cpu : td->td_lastcpu);
}

const void *
pmk_os_current(void)
{
	return (curthread);
}

int
pmk_tasks_init(void)
{
	bool vacant;

	sx_xlock(&pmc_sx);
	if ((vacant = pmc_hook == NULL))
		pmc_hook = hook;
	sx_xunlock(&pmc_sx);
	if (!vacant) {
		printf(
		    "pmcd: hwpmc has the counters; run \"kldunload hwpmc\"\n");
		return (EBUSY);
	}
	ast_register(TDA_PMCD, ASTR_ASTF_REQUIRED, 0, on_first_run);
	fork_tag = EVENTHANDLER_REGISTER(
	    process_fork, on_fork, NULL, EVENTHANDLER_PRI_ANY);
	return (0);
}

/*
 * The hook is called under pmc_sx, in an epoch, or with interrupts off. Without
 * PDROP the wait would be for each CPU's idle thread, which a busy CPU never
 * runs.
 */
void
pmk_tasks_exit(void)
{
	EVENTHANDLER_DEREGISTER(process_fork, fork_tag);
	ast_deregister(TDA_PMCD);
	unmark_all();
	sx_xlock(&pmc_sx);
	pmc_hook = NULL;
	sx_xunlock(&pmc_sx);
	epoch_wait_preempt(global_epoch_preempt);
	quiesce_all_cpus("pmcd", PDROP);
}
