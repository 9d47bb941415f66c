/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Contexts: their successors, lanes and totals.  Members are in thread.c. */

#include "core.h"

/* Afterwards no CPU has an unlinked lane, or a counter that coasts from one. */
static void
recall(struct pmk_ctx *context)
{
	unsigned long interrupts = pmk_lock(&context->lock);
	struct pmk_cpus visited = context->visited;

	context->visited = context->running;
	pmk_unlock(&context->lock, interrupts);
	pmk_cpus_call(&visited, pmk_seat_audit, NULL);
}

static void
refresh_totals(struct pmk_ctx *context)
{
	unsigned long interrupts = pmk_lock(&context->lock);
	struct pmk_cpus running = context->running;

	pmk_unlock(&context->lock, interrupts);
	pmk_cpus_call(&running, pmk_seat_settle, NULL);
}

static void
free_lanes(struct pmk_lane *lane)
{
	while (lane != NULL) {
		struct pmk_lane *next = lane->next;

		pmk_table_release(lane->place.table);
		pmk_os_free(lane);
		lane = next;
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

/* Takes CPUs out of every lane, and returns the lanes that this empties. */
static struct pmk_lane *
withdraw(struct pmk_ctx *context, const struct pmk_cpus *cpus)
{
	struct pmk_lane **link = &context->lanes, *lane, *empty = NULL;

	while ((lane = *link) != NULL) {
		for (size_t i = 0; i < PMK_NITEMS(cpus->bits); i++)
			lane->cpus.bits[i] &= ~cpus->bits[i];
		if (pmk_set_next(&lane->cpus, 0) >= 0) {
			link = &lane->next;
			continue;
		}
		*link = lane->next;
		lane->next = empty;
		empty = lane;
	}
	return (empty);
}

int
pmk_context_bind(struct pmk_ctx *context, struct pmk_table *table,
    const struct pmk_cpus *cpus)
{
	struct pmk_lane *lane = NULL, *empty;
	unsigned long interrupts;

	if (table != NULL) {
		if (make_room(context, table->nslots) != 0 ||
		    (lane = pmk_os_alloc(sizeof(*lane))) == NULL)
			return (ENOMEM);
		lane->cpus = *cpus;
		lane->place.table = table;
		table->references++;
	}
	interrupts = pmk_lock(&context->lock);
	empty = withdraw(context, cpus);
	if (lane != NULL) {
		lane->next = context->lanes;
		context->lanes = lane;
	}
	pmk_unlock(&context->lock, interrupts);
	recall(context);
	free_lanes(empty);
	return (0);
}

void
pmk_context_destroy(struct pmk_ctx *context)
{
	pmk_threads_let_go(context);
	recall(context);
	free_lanes(context->lanes);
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
		    pmk_object_add(&context->object, PMK_TYPE_CONTEXT) != 0) {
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

	/* First, so that the totals are final if no thread is left. */
	interrupts = pmk_lock(&pmk_members);
	request->threads = context->threads;
	request->missed = context->missed;
	request->privileged = context->privileged;
	pmk_unlock(&pmk_members, interrupts);

	refresh_totals(context);
	interrupts = pmk_lock(&context->lock);
	memcpy(request->time_ns, context->time_ns, sizeof(request->time_ns));
	for (uint32_t i = 0; i < request->nslots && i < context->nslots; i++)
		totals[i] = context->totals[i];
	pmk_unlock(&context->lock, interrupts);

	error = pmk_os_copyout(
	    request->totals, totals, request->nslots * sizeof(*totals));
	pmk_os_free(totals);
	return (error);
}
