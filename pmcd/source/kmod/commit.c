/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Brings the module's tables and contexts into line with the requests, and
 * renews rotating tables as they are used up.
 *
 * The order of a commit is always the same: put the tables in force, read the
 * totals so that new slots have their baselines, and only then move threads in.
 * So no slot's total includes time in which it could not have counted.
 */

#include <assert.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/session.h"
#include "source/kmod/collect.h"
#include "source/kmod/commit.h"
#include "source/kmod/device.h"
#include "source/kmod/fit.h"

#define PASSES_MAX 8

struct bindings cpu_bindings;

static struct request_list cpu_requests[CPUS_MAX];
static bool cpus_stale = true;
static bool after_theft; /* until a commit succeeds */
static RB_HEAD(set_tree, task_set) task_sets = RB_INITIALIZER(&task_sets);
static LIST_HEAD(, task_set) unattached = LIST_HEAD_INITIALIZER(unattached);

static int
compare(const struct task_set *a, const struct task_set *b)
{
	return (((uintptr_t)a->tasks > (uintptr_t)b->tasks) -
	    ((uintptr_t)a->tasks < (uintptr_t)b->tasks));
}

RB_PROTOTYPE(set_tree, task_set, node, compare)
RB_GENERATE(set_tree, task_set, node, compare)

int
commit_add(struct request *request, struct fault *fault)
{
	const struct instance *instance = request->instance;
	const struct tasks *tasks = instance->group->tasks;
	struct task_set *set =
	    RB_FIND(set_tree, &task_sets, &(struct task_set){ .tasks = tasks });

	if (tasks != NULL && set == NULL) {
		if ((set = calloc(1, sizeof(*set))) == NULL)
			return (fail_memory(fault));
		set->tasks = tasks;
		set->user = LIST_FIRST(&instance->group->refs)->session->user;
		RB_INSERT(set_tree, &task_sets, set);
		LIST_INSERT_HEAD(&unattached, set, link);
	}
	request->set = set;
	request->fresh = true;
	if (set != NULL) {
		set->events += request->group.size;
		LIST_INSERT_HEAD(&set->requests, request, link);
	} else
		LIST_INSERT_HEAD(&cpu_requests[instance->cpu], request, link);
	if (request->group.pinned)
		LIST_INSERT_HEAD(&pinned_requests, request, pinned_link);
	return (0);
}

void
commit_remove(struct request *request)
{
	struct task_set *set = request->set;

	/* A view must be revoked before any of its slots can be reused. */
	if (set != NULL && set->view != 0) {
		module_drop(set->view);
		close(set->view_fd);
		set->view = 0;
	}
	if (request->running)
		commit_run(request, false);
	LIST_REMOVE(request, link);
	if (request->group.pinned)
		LIST_REMOVE(request, pinned_link);
	/* A CPU group may point to this request's slots, so rebuild them. */
	cpus_stale |= set == NULL;
	if (set != NULL)
		set->events -= request->group.size;
	if (set == NULL || !LIST_EMPTY(&set->requests))
		return;
	assert(set->events == 0);
	context_leave_all(set);
	RB_REMOVE(set_tree, &task_sets, set);
	if (!set->attached)
		LIST_REMOVE(set, link);
	free(set);
}

void
commit_run(struct request *request, bool run)
{
	struct membership *member;

	request->fresh = run && (request->fresh || !request->running);
	request->running = run;
	if (request->set == NULL) {
		cpus_stale = true;
		return;
	}
	request->set->awaits_exec = request->set->tasks->on_exec;
	LIST_FOREACH(member, &request->set->memberships, link)
		context_set_dirty(member->context, DIRTY_TABLES, true);
}

static int
set_cpu_totals(int cpu, struct fault *fault)
{
	struct group_list list = { 0 };
	int result;

	group_list_add_running(&list, &cpu_requests[cpu]);
	result = group_list_finish(&list, fault);
	if (result == 0)
		result = totals_set(&cpu_totals[cpu], &list, fault);
	group_list_free(&list);
	return (result);
}

static bool
rotates(const struct bindings *bindings)
{
	for (size_t i = 0; i < bindings->count; i++)
		if (table_rotates(bindings->list[i].table))
			return (true);
	return (false);
}

static int
update_context(struct context *context, struct fault *fault)
{
	struct group_list list = { 0 };
	int result = 0;

	for (unsigned i = 0; i < context->nmembers; i++)
		if (membership_counts(&context->members[i]))
			group_list_add_running(
			    &list, &context->members[i].set->requests);
	if (group_list_finish(&list, fault) == -1 ||
	    bindings_update(&context->bindings, context->id, &list, fault) ==
		-1 ||
	    totals_set(&context->totals, &list, fault) == -1 ||
	    collect_context(context, fault) == -1)
		result = -1;
	else if (!rotates(&context->bindings))
		totals_finalize(&context->totals);
	group_list_free(&list);
	context_set_dirty(context, DIRTY_TABLES, result == -1);
	context->totals.stolen &= result == -1 || cpus_changed;
	return (result);
}

static int
update_contexts(bool retire, struct fault *fault)
{
	struct context *c;

	/* Check them all first, so that a refusal disturbs nobody. */
	for (c = NULL; (c = context_next_dirty(c, DIRTY_TABLES)) != NULL;)
		if (fit_check_pinned(c, after_theft, fault) == -1)
			return (-1);
	while ((c = context_next_dirty(NULL, DIRTY_TABLES)) != NULL) {
		if (update_context(c, fault) == -1)
			return (-1);
		if (retire)
			context_retire(c);
	}
	return (0);
}

static void
finish_cpus(const struct binding *binding)
{
	int peers = cpus_count(&binding->cpus) - 1;

	CPUS_FOREACH(cpu, &binding->cpus) {
		struct totals *totals = &cpu_totals[cpu];

		totals->stolen &= cpus_changed;
		if (table_rotates(binding->table))
			totals->peers = (uint16_t)peers;
		else
			totals_finalize(totals);
	}
}

/* Contexts' tables hold the CPUs' events too, so they are all updated first. */
static int
update_all(struct fault *fault)
{
	struct cpus counting = { 0 };

	for (struct context *c = context_next(NULL); c != NULL;
	     c = context_next(c))
		context_set_dirty(c, DIRTY_TABLES, true);
	if (fit_check_pinned(NULL, after_theft, fault) == -1 ||
	    cpu_groups_build(cpu_requests, fault) == -1 ||
	    update_contexts(true, fault) == -1 ||
	    bindings_update(&cpu_bindings, 0, NULL, fault) == -1)
		return (-1);
	CPUS_FOREACH(cpu, module_known()) {
		if (set_cpu_totals(cpu, fault) == -1)
			return (-1);
		if (cpu_totals[cpu].count > 0)
			cpus_add(&counting, cpu);
	}
	if (collect_cpus(&counting, fault) == -1)
		return (-1);
	for (size_t i = 0; i < cpu_bindings.count; i++)
		finish_cpus(&cpu_bindings.list[i]);
	cpus_stale = false;
	return (0);
}

/*
 * Frees the contexts that have no threads left.  A long session would otherwise
 * keep one for every other session that has overlapped it.
 */
static void
retire_empty(void)
{
	struct fault ignored;
	struct context *c;

	while ((c = context_next_dirty(NULL, DIRTY_THREADS)) != NULL) {
		if (collect_context(c, &ignored) == -1)
			return;
		context_set_dirty(c, DIRTY_THREADS, false);
		context_retire(c);
	}
}

static int
move_threads(struct pmk_move move, struct task_set *set, struct fault *fault)
{
	struct context *from = context_by_id(move.from), *to;

	if ((to = context_with(from, set, fault)) == NULL ||
	    update_contexts(false, fault) == -1)
		return (-1);
	if (from != NULL && collect_context(from, fault) == 0)
		totals_inherit(&to->totals, &from->totals);
	move =
	    (struct pmk_move){ move.pid, move.flags, move.from, to->id, 0, 0 };
	return (module_call(PMK_MOVE, &move, fault) == -1 && errno != ESRCH ?
		-1 :
		0);
}

/*
 * Visits each context that a thread or process is in; one that has ended is in
 * none.  An exec meanwhile takes a thread elsewhere, so this returns 0 only if
 * all were where they should be, and 1 if another pass is needed.
 */
static int
attach_task(pid_t id, uint32_t flags, struct task_set *set, struct fault *fault)
{
	uint32_t from = 0;
	int result = 0;

	do {
		struct pmk_move query = { (uint32_t)id, flags, from, from, 0,
			0 };

		if (module_call(PMK_MOVE, &query, fault) == -1)
			return (errno == ESRCH ? 0 : -1);
		if (query.found == 0)
			result |= from != 0;
		else if (context_membership(context_by_id(from), set) == NULL)
			result = move_threads(query, set, fault) == 0 ? 1 : -1;
		from = query.next;
	} while (from != 0 && result != -1);
	return (result);
}

/* Attaching a whole process at once misses no thread that it is starting. */
int
commit_attach(struct task_set *set, struct task task, struct fault *fault)
{
	bool whole = set->tasks->whole && set->tasks->inherit;
	pid_t id = whole ? task.pid : task.tid;
	int result = id != set->last_attached;

	for (int pass = 0; result == 1 && pass < PASSES_MAX; pass++)
		result = attach_task(id, whole ? PMK_PROCESS : 0, set, fault);
	if (result == -1)
		return (-1);
	set->last_attached = id;
	return (0);
}

static int
attach(struct task_set *set, struct fault *fault)
{
	for (size_t i = 0; i < set->tasks->count; i++)
		if (commit_attach(set, set->tasks->list[i], fault) == -1)
			return (-1);
	set->attached = true;
	LIST_REMOVE(set, link);
	return (0);
}

/* A context's tables replace the CPUs', so they starve the CPUs' slots too. */
static void
mark_starved(const struct bindings *bindings, struct totals *own)
{
	for (size_t i = 0; i < bindings->count; i++) {
		const struct binding *binding = &bindings->list[i];

		if (binding->table == NULL || binding->table->nstarved == 0)
			continue;
		if (own != NULL)
			totals_mark_starved(own, binding->table);
		CPUS_FOREACH(cpu, &binding->cpus)
			totals_mark_starved(&cpu_totals[cpu], binding->table);
	}
}

/* Marks in the totals the slots that the tables in force have no room for. */
static void
review_starved(void)
{
	static bool marked;

	if (!marked && !table_any_starves())
		return;
	if (marked)
		CPUS_FOREACH(cpu, module_known())
			totals_clear_starved(&cpu_totals[cpu]);
	for (struct context *c = context_next(NULL); marked && c != NULL;
	     c = context_next(c))
		totals_clear_starved(&c->totals);
	marked = table_any_starves();
	mark_starved(&cpu_bindings, NULL);
	for (struct context *c = context_next(NULL); c != NULL;
	     c = context_next(c))
		mark_starved(&c->bindings, &c->totals);
}

static int
apply(struct fault *fault)
{
	struct task_set *set;

	if (cpus_changed)
		cpus_stale = after_theft = true;
	cpus_changed = false;
	cpus_stale = cpus_stale || cpu_groups_are_stale();
	if ((cpus_stale ? update_all(fault) : update_contexts(true, fault)) ==
	    -1)
		return (-1);
	while ((set = LIST_FIRST(&unattached)) != NULL)
		if (attach(set, fault) == -1)
			return (-1);
	retire_empty();
	return (0);
}

int
commit_apply(struct fault *fault)
{
	int result = apply(fault);
	struct request *request;

	review_starved();
	if (result == -1)
		return (-1);
	LIST_FOREACH(request, &pinned_requests, pinned_link)
		request->fresh = false;
	after_theft = false;
	return (0);
}

/* A group is as hard to estimate as its worst member. */
static double
noise_in(const struct totals *totals, const struct sched_group *group)
{
	double noise = 0;

	for (unsigned i = 0; i < group->size; i++) {
		const struct slot_total *total =
		    totals_find(totals, group->events[i]);

		if (total != NULL)
			noise = fmax(noise, estimate_noise(&total->estimate));
	}
	return (noise);
}

static void
update_noise(struct table *table)
{
	const struct context *context = context_by_id(table->owner.context);
	struct schedule *s = &table->schedule;
	int ncpus = cpus_count(&table->owner.cpus);

	for (unsigned g = 0; g < s->ngroups; g++)
		s->groups[g].noise = context != NULL ?
		    noise_in(&context->totals, &s->groups[g]) :
		    0;
	if (context == NULL)
		CPUS_FOREACH(cpu, &table->owner.cpus)
			for (unsigned g = 0; g < s->ngroups; g++)
				s->groups[g].noise +=
				    noise_in(&cpu_totals[cpu], &s->groups[g]) /
				    ncpus;
}

/* A table's CPUs all have the same requests, so the first stands for them. */
static void
update_focus(struct table *table)
{
	const struct context *context = context_by_id(table->owner.context);

	table_add_focus(table, &cpu_requests[cpus_next(&table->owner.cpus, 0)]);
	for (unsigned i = 0; context != NULL && i < context->nmembers; i++)
		if (membership_counts(&context->members[i]))
			table_add_focus(
			    table, &context->members[i].set->requests);
}

/* A table that cannot be renewed repeats, which is only less even. */
void
commit_rotate(void)
{
	struct fault ignored;

	collect_rings();
	for (struct table *table = table_next_rotating(NULL); table != NULL;
	     table = table_next_rotating(table)) {
		/* A context that seldom runs is slow to use its table up. */
		if (table->reached + SCHEDULE_PERIOD < SCHEDULE_SLICES)
			continue;
		update_noise(table);
		update_focus(table);
		(void)table_renew(table, &ignored);
	}
}

void
commit_clear(void)
{
	assert(RB_EMPTY(&task_sets) && context_next(NULL) == NULL);
	CPUS_FOREACH(cpu, module_known()) {
		totals_free(&cpu_totals[cpu]);
		cpu_totals[cpu].stolen = false;
	}
	bindings_free(&cpu_bindings);
	cpu_groups_clear();
	assert(table_next_rotating(NULL) == NULL && slot_limit() == 0);
	cpus_stale = true;
}
