/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * Implements views, which show one thread's totals.  Reading one is the only
 * thing that an unprivileged process can ask of the module: it takes one
 * bucket's lock, and interrupts no CPU, writes no register and logs nothing.
 */

#include "core.h"

struct pmk_viewer {
	struct pmk_object object;
	unsigned references; /* its id and its descriptor */
	uint32_t nslots;
	uint32_t slots[PMK_VIEW_SLOTS];

	struct pmk_spin *lock; /* its thread's bucket's; guards all below */
	struct pmk_thread *thread;
	struct pmk_viewer *next;
	bool revoked;
	struct pmk_view_reading reading;
};

static void
add(const struct pmk_viewer *viewer, struct pmk_view_reading *reading,
    const struct pmk_counters *hw, uint32_t ran, uint64_t ns)
{
	reading->time_ns += ns;
	PMK_FOREACH(i, ran)
		for (uint32_t j = 0; j < viewer->nslots; j++)
			if (viewer->slots[j] == hw->counters[i].setting.slot)
				pmk_total_add(
				    &reading->totals[j], &hw->counters[i], ns);
}

void
pmk_views_charge(const struct pmk_thread *thread, const struct pmk_counters *hw,
    uint32_t ran, uint64_t ns)
{
	struct pmk_spin *lock = pmk_thread_lock(thread->task);

	pmk_os_lock(lock);
	for (struct pmk_viewer *v = thread->viewers; v != NULL; v = v->next)
		add(v, &v->reading, hw, ran, ns);
	pmk_os_unlock(lock);
}

void
pmk_views_end(struct pmk_thread *thread)
{
	struct pmk_spin *lock = pmk_thread_lock(thread->task);
	unsigned long interrupts = pmk_lock(lock);

	for (struct pmk_viewer *v = thread->viewers; v != NULL; v = v->next) {
		v->thread = NULL;
		v->reading.ended = 1;
	}
	pmk_unlock(lock, interrupts);
}

static void
add_uncharged(const struct pmk_viewer *viewer, struct pmk_view_reading *reading,
    struct pmk_cpu *cpu)
{
	uint64_t now = pmk_os_now();
	uint32_t running;

	pmk_cpu_enter(cpu);
	running =
	    cpu->active.from_context ? cpu->hw.running & ~cpu->hw.lazy : 0;
	PMK_FOREACH(i, running)
		pmk_counters_read(&cpu->hw, i);
	add(viewer, reading, &cpu->hw, running,
	    now > cpu->since_ns ? now - cpu->since_ns : 0);
	pmk_cpu_leave(cpu);
}

int
pmk_view_read(
    struct pmk_viewer *viewer, struct pmk_view_reading *reading, size_t *size)
{
	unsigned long interrupts = pmk_lock(viewer->lock);
	struct pmk_cpu *cpu = pmk_this_cpu();
	bool revoked = viewer->revoked;
	bool own = viewer->thread != NULL && cpu != NULL &&
	    viewer->thread == cpu->active.thread;

	*reading = viewer->reading;
	pmk_os_unlock(viewer->lock);
	if (own)
		add_uncharged(viewer, reading, cpu);
	pmk_os_interrupts_restore(interrupts);
	*size = offsetof(struct pmk_view_reading, totals) +
	    viewer->nslots * sizeof(struct pmk_total);
	return (revoked ? ENXIO : 0);
}

void
pmk_view_close(struct pmk_viewer *viewer)
{
	if (__atomic_sub_fetch(&viewer->references, 1, __ATOMIC_ACQ_REL) == 0)
		pmk_os_free(viewer);
}

static void
unlink_viewer(struct pmk_viewer *viewer)
{
	unsigned long interrupts = pmk_lock(viewer->lock);

	if (viewer->thread != NULL) {
		struct pmk_viewer **link = &viewer->thread->viewers;

		while (*link != viewer)
			link = &(*link)->next;
		__atomic_store_n(link, viewer->next, __ATOMIC_RELAXED);
	}
	viewer->thread = NULL;
	viewer->revoked = true;
	pmk_unlock(viewer->lock, interrupts);
}

static void
revoke_view(void *object)
{
	struct pmk_viewer *viewer = object;

	if (viewer->lock != NULL)
		unlink_viewer(viewer);
	pmk_view_close(viewer);
}

struct attachment {
	struct pmk_viewer *viewer;
	int error;
};

static void
attach_to_thread(const void *task, void *argument)
{
	struct attachment *attachment = argument;
	struct pmk_viewer *viewer = attachment->viewer, **link;
	unsigned long interrupts =
	    pmk_lock(viewer->lock = pmk_thread_lock(task));
	struct pmk_thread *thread = pmk_thread_find(task);
	int count = 0;

	if (thread != NULL) {
		for (link = &thread->viewers; *link != NULL;
		     link = &(*link)->next)
			count++;
		attachment->error = count < PMK_VIEWS_MAX ? 0 : EMFILE;
		if (attachment->error == 0) {
			viewer->thread = thread;
			__atomic_store_n(link, viewer, __ATOMIC_RELAXED);
		}
	}
	pmk_unlock(viewer->lock, interrupts);
}

int
pmk_do_view(union pmk_argument *argument)
{
	struct pmk_view *request = &argument->view;
	struct attachment attachment = { .error = ESRCH };
	struct pmk_viewer *viewer;

	if (request->nslots == 0 || request->nslots > PMK_VIEW_SLOTS)
		return (EINVAL);
	for (uint32_t i = 0; i < request->nslots; i++)
		if (request->slots[i] >= PMK_SLOTS_MAX)
			return (EINVAL);
	if ((viewer = pmk_os_alloc(sizeof(*viewer))) == NULL ||
	    pmk_object_add(&viewer->object, PMK_TYPE_VIEW, revoke_view) != 0) {
		pmk_os_free(viewer);
		return (ENOMEM);
	}
	viewer->references = 2;
	viewer->nslots = request->nslots;
	memcpy(viewer->slots, request->slots, sizeof(viewer->slots));
	request->id = viewer->object.id;

	attachment.viewer = viewer;
	pmk_os_walk(request->tid, false, attach_to_thread, &attachment);
	if (attachment.error == 0)
		attachment.error = pmk_os_view(viewer, &request->fd);
	if (attachment.error != 0) {
		viewer->references = 1;
		pmk_object_drop(&viewer->object);
	}
	return (attachment.error);
}
