/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Moves threads between contexts, on request and at fork, exec and exit. */

#include "core.h"

uint64_t pmk_nthreads;

/* What a request must still do for the threads that it has moved. */
struct mover {
	struct pmk_move *request;
	struct pmk_ctx *from, *to;
	bool seen;
	struct pmk_thread *gone; /* to free, */
	struct pmk_cpus cpus;	 /* once these have been interrupted */
};

static struct pmk_thread *
thread_new(const void *task)
{
	struct pmk_thread *thread = pmk_os_alloc_atomic(sizeof(*thread));

	if (thread != NULL) {
		thread->task = task;
		thread->cpu = -1;
	}
	return (thread);
}

static void
thread_free(struct pmk_thread *thread)
{
	if (thread != NULL) {
		pmk_views_end(thread);
		pmk_os_free_atomic(thread, sizeof(*thread));
	}
}

/*
 * Under pmk_members, puts a thread, new or not, in a context or in none.
 * Returns the CPU that is still charging its old context, or -1.
 */
static int
set_context(struct pmk_thread *thread, struct pmk_ctx *to)
{
	struct pmk_spin *lock = pmk_thread_lock(thread->task);
	struct pmk_ctx *from = thread->context;
	int cpu;

	if (from != NULL) {
		if ((*thread->previous = thread->next) != NULL)
			thread->next->previous = thread->previous;
		PMK_WARN_ONCE(from->threads == 0);
		from->threads--;
	}
	if (to != NULL) {
		if ((thread->next = to->members) != NULL)
			thread->next->previous = &thread->next;
		thread->previous = &to->members;
		to->members = thread;
		to->threads++;
	}
	pmk_os_lock(lock);
	if (from == NULL || to == NULL) {
		__atomic_store_n(pmk_thread_link(thread->task),
		    to != NULL ? thread : thread->chain, __ATOMIC_RELAXED);
		__atomic_add_fetch(
		    &pmk_nthreads, to != NULL ? 1 : -1, __ATOMIC_RELAXED);
	}
	thread->context = to;
	cpu = __atomic_load_n(&thread->cpu, __ATOMIC_ACQUIRE);
	pmk_os_unlock(lock);
	return (cpu);
}

static struct pmk_ctx *
successor(const struct pmk_ctx *context, uint32_t id)
{
	return (pmk_object_find(
	    id == PMK_SAME ? context->object.id : id, PMK_TYPE_CONTEXT));
}

/* Under pmk_members, returns the context for a child of the current task. */
static struct pmk_ctx *
child_context(bool is_thread)
{
	const struct pmk_thread *parent = pmk_thread_find(pmk_os_current());
	const struct pmk_context *successors;

	if (parent == NULL)
		return (NULL);
	successors = &parent->context->successors;
	return (successor(parent->context,
	    is_thread ? successors->at_thread : successors->at_fork));
}

void
pmk_fork(const void *child, bool is_thread)
{
	unsigned long interrupts = pmk_lock(&pmk_members);
	struct pmk_ctx *to = child_context(is_thread);
	struct pmk_thread *spare, *thread;

	pmk_unlock(&pmk_members, interrupts);
	if (to == NULL)
		return;
	spare = thread_new(child);

	/* A walk may have found the child first, and taken it for unwatched. */
	interrupts = pmk_lock(&pmk_members);
	if ((to = child_context(is_thread)) != NULL) {
		if ((thread = pmk_thread_find(child)) == NULL) {
			thread = spare;
			spare = NULL;
		}
		if (thread != NULL)
			set_context(thread, to);
		else
			to->missed++;
	}
	pmk_unlock(&pmk_members, interrupts);
	thread_free(spare);
}

/* Moves the current thread, and unlocks pmk_members for the caller. */
static void
move_self(
    struct pmk_thread *thread, struct pmk_ctx *to, unsigned long interrupts)
{
	set_context(thread, to);
	pmk_os_unlock(&pmk_members);
	pmk_switch(pmk_os_current());
	pmk_os_interrupts_restore(interrupts);
	if (to == NULL)
		thread_free(thread);
}

void
pmk_exec(bool privileged)
{
	unsigned long interrupts = pmk_lock(&pmk_members);
	struct pmk_thread *thread = pmk_thread_find(pmk_os_current());
	struct pmk_ctx *to = NULL;

	if (thread != NULL)
		to = successor(
		    thread->context, thread->context->successors.at_exec);
	if (thread != NULL && privileged) {
		thread->context->privileged++;
		if (to != NULL && to != thread->context)
			to->privileged++;
		move_self(thread, NULL, interrupts);
	} else if (to != NULL)
		move_self(thread, to, interrupts);
	else
		pmk_unlock(&pmk_members, interrupts);
}

/* The lock also orders this against a walk that asks pmk_os_exiting(). */
void
pmk_exit(void)
{
	unsigned long interrupts = pmk_lock(&pmk_members);
	struct pmk_thread *thread = pmk_thread_find(pmk_os_current());

	if (thread != NULL)
		move_self(thread, NULL, interrupts);
	else
		pmk_unlock(&pmk_members, interrupts);
}

static void
move(struct mover *mover, struct pmk_thread *thread)
{
	int cpu = set_context(thread, mover->to);

	if (cpu >= 0)
		pmk_set_add(&mover->cpus, cpu);
	if (mover->to == NULL) {
		thread->next = mover->gone;
		mover->gone = thread;
	}
}

static void
attach(struct mover *mover, struct pmk_thread *thread)
{
	unsigned cpu;

	set_context(thread, mover->to);
	/* Either the thread's next switch finds it, or this finds its CPU. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if ((cpu = pmk_os_task_cpu(thread->task)) < PMK_CPUS_MAX)
		pmk_set_add(&mover->cpus, cpu);
}

static void
move_task(const void *task, void *argument)
{
	struct mover *mover = argument;
	struct pmk_move *request = mover->request;
	bool attaching = mover->from == NULL && mover->to != NULL;
	struct pmk_thread *spare = attaching ? thread_new(task) : NULL;
	unsigned long interrupts = pmk_lock(&pmk_members);
	struct pmk_thread *thread = pmk_thread_find(task);
	uint32_t id = thread != NULL ? thread->context->object.id : 0;

	if (thread != NULL || !pmk_os_exiting(task)) {
		mover->seen = true;
		if (id > request->from &&
		    (request->next == 0 || id < request->next))
			request->next = id;
		if (id == request->from) {
			request->found = 1;
			if (spare != NULL) {
				attach(mover, spare);
				spare = NULL;
			} else if (attaching)
				mover->to->missed++;
			else if (thread != NULL && mover->to != mover->from)
				move(mover, thread);
		}
	}
	pmk_unlock(&pmk_members, interrupts);
	thread_free(spare);
}

/* Moves one thread at a time, so that interrupts are never off for long. */
static bool
move_members(struct mover *mover)
{
	struct pmk_thread *thread;
	bool found = false;

	do {
		unsigned long interrupts = pmk_lock(&pmk_members);

		found |= (thread = mover->from->members) != NULL;
		if (thread != NULL && mover->to != mover->from)
			move(mover, thread);
		pmk_unlock(&pmk_members, interrupts);
	} while (thread != NULL && mover->to != mover->from);
	return (found);
}

static void
finish(struct mover *mover)
{
	struct pmk_thread *thread;

	pmk_cpus_call(&mover->cpus, pmk_switch_sync, NULL);
	while ((thread = mover->gone) != NULL) {
		mover->gone = thread->next;
		thread_free(thread);
	}
}

void
pmk_threads_detach(struct pmk_ctx *context)
{
	struct mover mover = { .from = context };

	move_members(&mover);
	finish(&mover);
}

int
pmk_do_move(union pmk_argument *argument)
{
	struct pmk_move *request = &argument->move;
	struct mover mover = { .request = request,
		.from = pmk_object_find(request->from, PMK_TYPE_CONTEXT),
		.to = pmk_object_find(request->to, PMK_TYPE_CONTEXT) };

	if ((request->flags & ~PMK_PROCESS) != 0 ||
	    (request->pid == 0 && request->from == 0))
		return (EINVAL);
	if ((request->from != 0 && mover.from == NULL) ||
	    (request->to != 0 && mover.to == NULL))
		return (ENOENT);
	request->found = request->next = 0;
	if (request->pid != 0)
		pmk_os_walk(request->pid, (request->flags & PMK_PROCESS) != 0,
		    move_task, &mover);
	else if (mover.from != NULL)
		request->found = move_members(&mover);
	finish(&mover);
	return (request->pid == 0 || mover.seen ? 0 : ESRCH);
}
