/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Makes, binds and reads contexts.  thread.c manages their threads. */

#include "core.h"

/*
 * Afterwards no CPU uses an unlinked binding, or has a lazy counter from one.
 */
static void
audit_visited(struct pmk_ctx *context)
{
	unsigned long interrupts = pmk_lock(&context->lock);
	struct pmk_cpus visited = context->visited;

	context->visited = context->running;
	pmk_unlock(&context->lock, interrupts);
	pmk_cpus_call(&visited, pmk_switch_audit, NULL);
}

static void
refresh_totals(struct pmk_ctx *context)
{
	unsigned long interrupts = pmk_lock(&context->lock);
	struct pmk_cpus running = context->running;

	pmk_unlock(&context->lock, interrupts);
	pmk_cpus_call(&running, pmk_switch_sync, NULL);
}

static void
free_bindings(struct pmk_binding *binding)
{
	while (binding != NULL) {
		struct pmk_binding *next = binding->next;

		pmk_table_release(binding->cursor.table);
		pmk_os_free(binding);
		binding = next;
	}
}

static int
make_room(struct pmk_ctx *context, uint32_t nslots)
{
	struct pmk_total *old = context->totals, *new;
	unsigned long interrupts;

	if (nslots <= context->nslots)
		return (0);
	if ((new = pmk_os_alloc(nslots * sizeof(*new))) == NULL)
		return (ENOMEM);
	interrupts = pmk_lock(&context->lock);
	if (old != NULL)
		memcpy(new, old, context->nslots * sizeof(*new));
	context->totals = new;
	context->nslots = nslots;
	pmk_unlock(&context->lock, interrupts);
	pmk_os_free(old);
	return (0);
}

/* Takes CPUs out of every binding, and returns the bindings left empty. */
static struct pmk_binding *
unbind_cpus(struct pmk_ctx *context, const struct pmk_cpus *cpus)
{
	struct pmk_binding **link = &context->bindings, *binding, *empty = NULL;

	while ((binding = *link) != NULL) {
		for (size_t i = 0; i < PMK_NITEMS(cpus->bits); i++)
			binding->cpus.bits[i] &= ~cpus->bits[i];
		if (pmk_set_next(&binding->cpus, 0) >= 0) {
			link = &binding->next;
			continue;
		}
		*link = binding->next;
		binding->next = empty;
		empty = binding;
	}
	return (empty);
}

int
pmk_context_bind(struct pmk_ctx *context, struct pmk_table *table,
    const struct pmk_cpus *cpus)
{
	struct pmk_binding *binding = NULL, *empty;
	unsigned long interrupts;

	if (table != NULL) {
		if (make_room(context, table->nslots) != 0 ||
		    (binding = pmk_os_alloc(sizeof(*binding))) == NULL)
			return (ENOMEM);
		binding->cpus = *cpus;
		binding->cursor.table = table;
		table->references++;
	}
	interrupts = pmk_lock(&context->lock);
	empty = unbind_cpus(context, cpus);
	if (binding != NULL) {
		binding->next = context->bindings;
		context->bindings = binding;
	}
	pmk_unlock(&context->lock, interrupts);
	audit_visited(context);
	free_bindings(empty);
	return (0);
}

static void
destroy(void *object)
{
	struct pmk_ctx *context = object;

	pmk_threads_detach(context);
	audit_visited(context);
	PMK_WARN_ONCE(context->threads != 0 || context->members != NULL);
	free_bindings(context->bindings);
	pmk_os_free(context->totals);
	pmk_os_free(context);
}

static bool
may_succeed(uint32_t id)
{
	return (id == 0 || id == PMK_SAME ||
	    pmk_object_find(id, PMK_TYPE_CONTEXT) != NULL);
}

int
pmk_do_context(union pmk_argument *argument)
{
	struct pmk_context *request = &argument->context;
	struct pmk_ctx *context =
	    pmk_object_find(request->id, PMK_TYPE_CONTEXT);
	unsigned long interrupts;

	if ((request->id != 0 && context == NULL) ||
	    !may_succeed(request->at_thread) ||
	    !may_succeed(request->at_fork) || !may_succeed(request->at_exec))
		return (ENOENT);
	if (context == NULL) {
		if ((context = pmk_os_alloc(sizeof(*context))) == NULL ||
		    pmk_object_add(
			&context->object, PMK_TYPE_CONTEXT, destroy) != 0) {
			pmk_os_free(context);
			return (ENOMEM);
		}
		request->id = context->object.id;
	}
	interrupts = pmk_lock(&pmk_members);
	context->successors = *request;
	pmk_unlock(&pmk_members, interrupts);
	return (0);
}

int
pmk_do_read_context(union pmk_argument *argument)
{
	struct pmk_read_context *request = &argument->read_context;
	struct pmk_ctx *context =
	    pmk_object_find(request->id, PMK_TYPE_CONTEXT);
	struct pmk_total *totals;
	unsigned long interrupts;
	int error;

	if (request->nslots > PMK_SLOTS_MAX)
		return (EINVAL);
	if (context == NULL)
		return (ENOENT);
	if ((totals = pmk_os_alloc((request->nslots + 1) * sizeof(*totals))) ==
	    NULL)
		return (ENOMEM);

	/* Read these first, so that totals are final if no thread is left. */
	interrupts = pmk_lock(&pmk_members);
	request->threads = context->threads;
	request->missed = context->missed;
	request->privileged = context->privileged;
	pmk_unlock(&pmk_members, interrupts);

	refresh_totals(context);
	interrupts = pmk_lock(&context->lock);
	memcpy(request->time_ns, context->time_ns, sizeof(request->time_ns));
	request->yielded_ns = context->yielded_ns;
	for (uint32_t i = 0; i < request->nslots && i < context->nslots; i++)
		totals[i] = context->totals[i];
	pmk_unlock(&context->lock, interrupts);

	error = pmk_os_copyout(
	    request->totals, totals, request->nslots * sizeof(*totals));
	pmk_os_free(totals);
	return (error);
}
