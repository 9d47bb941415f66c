/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * Follows tasks through Linux's tracepoints, and provides the memory that the
 * hooks may use.
 */

#include "glue.h"

#include <linux/binfmts.h>
#include <linux/genalloc.h>
#include <linux/mutex.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

/*
 * Hooking a tracepoint patches the kernel's text, and soon after unhooking it
 * waits for a grace period as well.  So unhooking is delayed by this long.
 */
#define LINGER HZ

/*
 * On PREEMPT_RT a tracepoint may not call the slab allocator, so threads come
 * from a lock-free pool with room for some 13,000.
 */
#define POOL_SIZE (4 << 20)
#define POOL_ORDER 6

static struct gen_pool *pool;
static void *pool_memory;

static DEFINE_MUTEX(hooks_mutex);
static bool wanted;
static size_t nhooked;

static void
on_switch(void *data, bool preempt, struct task_struct *previous,
    struct task_struct *next, unsigned state)
{
	pmk_switch(next);
}

/* Unlike sched_process_fork, this also fires for io_uring's threads. */
static void
on_new_task(void *data, struct task_struct *child, CLONE_FLAGS_TYPE flags)
{
	pmk_fork(child, (flags & CLONE_THREAD) != 0);
}

/* secureexec covers new privilege that fs.suid_dumpable leaves dumpable. */
static void
on_exec(void *data, struct task_struct *task, pid_t old_pid,
    struct linux_binprm *binprm)
{
	pmk_exec(binprm->secureexec || !pmk_is_dumpable());
}

static void
on_exit(void *data, EXIT_PARAMETERS)
{
	pmk_exit();
}

static struct hook {
	const char *name;
	void *probe;
	struct tracepoint *tracepoint;
} hooks[] = {
	{ "sched_process_exit", on_exit },
	{ "sched_process_exec", on_exec },
	{ "task_newtask", on_new_task },
	{ "sched_switch", on_switch },
};

static void
unhook(struct work_struct *work)
{
	mutex_lock(&hooks_mutex);
	while (!wanted && nhooked > 0) {
		const struct hook *hook = &hooks[--nhooked];

		tracepoint_probe_unregister(
		    hook->tracepoint, hook->probe, NULL);
	}
	mutex_unlock(&hooks_mutex);
}

static DECLARE_DELAYED_WORK(unhook_work, unhook);

int
pmk_os_hooks(bool on)
{
	int error = 0;

	if (on == wanted)
		return (0);
	mutex_lock(&hooks_mutex);
	while (on && error == 0 && nhooked < ARRAY_SIZE(hooks)) {
		error = tracepoint_probe_register(
		    hooks[nhooked].tracepoint, hooks[nhooked].probe, NULL);
		nhooked += error == 0;
	}
	wanted = on && error == 0;
	mutex_unlock(&hooks_mutex);
	if (!wanted)
		mod_delayed_work(
		    system_power_efficient_wq, &unhook_work, LINGER);
	return (-error);
}

/* New threads join the end of the list, so the walk meets them. */
void
pmk_os_walk(uint32_t id, bool process, void (*function)(const void *, void *),
    void *argument)
{
	struct task_struct *task, *thread;

	rcu_read_lock();
	task = id <= INT_MAX ? pid_task(find_vpid(id), PIDTYPE_PID) : NULL;
	if (task != NULL && process) {
		for_each_thread(task, thread)
			function(thread, argument);
	} else if (task != NULL)
		function(task, argument);
	rcu_read_unlock();
}

bool
pmk_os_exiting(const void *task)
{
	const struct task_struct *t = task;

	return ((READ_ONCE(t->flags) & PF_EXITING) != 0);
}

unsigned
pmk_os_task_cpu(const void *task)
{
	return (task_cpu(task));
}

const void *
pmk_os_current(void)
{
	return (current);
}

void *
pmk_os_alloc_atomic(size_t size)
{
	void *memory;

	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		return (kzalloc(size, GFP_ATOMIC | __GFP_NOWARN));
	memory = (void *)gen_pool_alloc(pool, size);
	return (memory != NULL ? memset(memory, 0, size) : NULL);
}

void
pmk_os_free_atomic(void *memory, size_t size)
{
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		kfree(memory);
	else if (memory != NULL)
		gen_pool_free(pool, (unsigned long)memory, size);
}

static void
free_pool(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && pool != NULL)
		gen_pool_destroy(pool);
	vfree(pool_memory);
}

static int
make_pool(void)
{
	pool = gen_pool_create(POOL_ORDER, NUMA_NO_NODE);
	pool_memory = vmalloc(POOL_SIZE);
	if (pool != NULL && pool_memory != NULL &&
	    gen_pool_add(
		pool, (unsigned long)pool_memory, POOL_SIZE, NUMA_NO_NODE) == 0)
		return (0);
	free_pool();
	return (-ENOMEM);
}

/* The scheduler's tracepoints are not exported by name. */
static void
match(struct tracepoint *tracepoint, void *unused)
{
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		if (strcmp(tracepoint->name, hooks[i].name) == 0)
			hooks[i].tracepoint = tracepoint;
}

int
pmk_tasks_init(void)
{
	for_each_kernel_tracepoint(match, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		if (hooks[i].tracepoint == NULL) {
			pr_err("this kernel lacks the tracepoint %s\n",
			    hooks[i].name);
			return (-ENOENT);
		}
	return (IS_ENABLED(CONFIG_PREEMPT_RT) ? make_pool() : 0);
}

void
pmk_tasks_exit(void)
{
	cancel_delayed_work_sync(&unhook_work);
	unhook(NULL);
	tracepoint_synchronize_unregister();
	free_pool();
}
