/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The order is always the same: put the tables in force, read the totals so
 * that new meters have their starting points, and only then move threads in.
 * So no meter ever sees time that its slot could not have been counted in.
 */

#include <errno.h>
#include <stdlib.h>

#include "core/session.h"
#include "source/kmod/books.h"
#include "source/kmod/commit.h"
#include "source/kmod/module.h"
#include "source/kmod/pins.h"
#include "source/kmod/ring.h"
#include "source/kmod/turns.h"

#define PASSES_MAX 8

static struct claim_list cpu_claims[CPUS_MAX];
static struct bindings cpu_bindings;
static bool cpus_stale = true;
static RB_HEAD(watcher_tree, watcher) watchers = RB_INITIALIZER(&watchers);
static LIST_HEAD(, watcher) unattached = LIST_HEAD_INITIALIZER(unattached);

static int
compare(const struct watcher *a, const struct watcher *b)
{
	return (((uintptr_t)a->tasks > (uintptr_t)b->tasks) -
	    ((uintptr_t)a->tasks < (uintptr_t)b->tasks));
}

RB_PROTOTYPE(watcher_tree, watcher, node, compare)
RB_GENERATE(watcher_tree, watcher, node, compare)

int
commit_add(
    struct claim *claim, const struct instance *instance, struct fault *fault)
{
	const struct tasks *tasks = instance->group->tasks;
	struct watcher *watcher;

	if (tasks == NULL) {
		LIST_INSERT_HEAD(&cpu_claims[instance->cpu], claim, link);
		pins_add(claim);
		return (0);
	}
	watcher = RB_FIND(
	    watcher_tree, &watchers, &(struct watcher){ .tasks = tasks });
	if (watcher == NULL) {
		if ((watcher = calloc(1, sizeof(*watcher))) == NULL)
			return (fail_memory(fault));
		watcher->tasks = tasks;
		watcher->user =
		    LIST_FIRST(&instance->group->refs)->session->user;
		RB_INSERT(watcher_tree, &watchers, watcher);
		LIST_INSERT_HEAD(&unattached, watcher, link);
	}
	claim->watcher = watcher;
	watcher->events += claim->unit.size;
	LIST_INSERT_HEAD(&watcher->claims, claim, link);
	pins_add(claim);
	return (0);
}

void
commit_remove(struct claim *claim, const struct instance *instance)
{
	struct watcher *watcher = claim->watcher;

	if (claim->running)
		commit_run(claim, instance, false);
	LIST_REMOVE(claim, link);
	pins_remove(claim);
	/* The classes borrow the slots of some claim or other. */
	cpus_stale |= watcher == NULL;
	if (watcher != NULL)
		watcher->events -= claim->unit.size;
	if (watcher == NULL || !LIST_EMPTY(&watcher->claims))
		return;
	cohort_leave(watcher);
	RB_REMOVE(watcher_tree, &watchers, watcher);
	if (!watcher->attached)
		LIST_REMOVE(watcher, link);
	free(watcher);
}

void
commit_run(struct claim *claim, const struct instance *instance, bool run)
{
	struct tie *tie;

	claim->fresh = run && (claim->fresh || !claim->running);
	claim->running = run;
	if (claim->watcher == NULL) {
		cpus_stale = true;
		return;
	}
	claim->watcher->awaits_exec = instance->group->tasks->on_exec;
	LIST_FOREACH(tie, &claim->watcher->ties, link)
		cohort_set_due(tie->cohort, CHORE_RENEW, true);
}

static int
set_cpu_ledger(int cpu, struct fault *fault)
{
	struct demand demand = { 0 };
	int result;

	demand_add_running(&demand, &cpu_claims[cpu]);
	result = demand_finish(&demand, fault);
	if (result == 0)
		result = ledger_set(books_of_cpu(cpu), &demand, fault);
	demand_free(&demand);
	return (result);
}

static bool
rotates(const struct bindings *bindings)
{
	for (size_t i = 0; i < bindings->count; i++)
		if (plan_rotates(bindings->list[i].plan))
			return (true);
	return (false);
}

static int
renew_cohort(struct cohort *cohort, struct fault *fault)
{
	struct demand demand = { 0 };
	int result = 0;

	for (unsigned i = 0; i < cohort->nties; i++)
		if (tie_counts(&cohort->ties[i]))
			demand_add_running(
			    &demand, &cohort->ties[i].watcher->claims);
	if (demand_finish(&demand, fault) == -1 ||
	    layout_bind(cohort->id, &cohort->bindings, &demand, fault) == -1 ||
	    ledger_set(&cohort->ledger, &demand, fault) == -1 ||
	    books_read_cohort(cohort, fault) == -1)
		result = -1;
	else if (!rotates(&cohort->bindings))
		ledger_settle(&cohort->ledger);
	demand_free(&demand);
	cohort_set_due(cohort, CHORE_RENEW, result == -1);
	cohort->ledger.robbed &= result == -1 || books_have_news();
	return (result);
}

static int
renew_cohorts(bool retire, struct fault *fault)
{
	struct cohort *c;

	/* All first, so that a refusal disturbs nobody. */
	for (c = NULL; (c = cohort_next_due(c, CHORE_RENEW)) != NULL;)
		if (pins_check(c, fault) == -1)
			return (-1);
	while ((c = cohort_next_due(NULL, CHORE_RENEW)) != NULL) {
		if (renew_cohort(c, fault) == -1)
			return (-1);
		if (retire)
			cohort_retire(c);
	}
	return (0);
}

static void
settle_cpus(const struct binding *binding)
{
	int peers = cpus_count(&binding->cpus) - 1;

	CPUS_FOREACH(cpu, &binding->cpus) {
		struct ledger *ledger = books_of_cpu(cpu);

		ledger->robbed &= books_have_news();
		if (plan_rotates(binding->plan))
			ledger->peers = (uint16_t)peers;
		else
			ledger_settle(ledger);
	}
}

/* Cohorts' tables hold the CPUs' events too, so they all change first. */
static int
renew_all(struct fault *fault)
{
	struct cpus counting = { 0 };

	for (struct cohort *c = cohort_next(NULL); c != NULL;
	     c = cohort_next(c))
		cohort_set_due(c, CHORE_RENEW, true);
	if (pins_check(NULL, fault) == -1 ||
	    layout_classify(cpu_claims, fault) == -1 ||
	    renew_cohorts(true, fault) == -1 ||
	    layout_bind(0, &cpu_bindings, NULL, fault) == -1)
		return (-1);
	CPUS_FOREACH(cpu, module_known()) {
		if (set_cpu_ledger(cpu, fault) == -1)
			return (-1);
		if (books_of_cpu(cpu)->count > 0)
			cpus_add(&counting, cpu);
	}
	if (books_read_cpus(&counting, fault) == -1)
		return (-1);
	for (size_t i = 0; i < cpu_bindings.count; i++)
		settle_cpus(&cpu_bindings.list[i]);
	cpus_stale = false;
	return (0);
}

/* Without this, a lasting session would keep a cohort for each that passed. */
static void
tidy(void)
{
	struct fault ignored;
	struct cohort *c;

	while ((c = cohort_next_due(NULL, CHORE_TIDY)) != NULL) {
		if (books_read_cohort(c, &ignored) == -1)
			return;
		cohort_set_due(c, CHORE_TIDY, false);
		cohort_retire(c);
	}
}

static int
move_cohort(struct pmk_move move, struct watcher *watcher, struct fault *fault)
{
	struct cohort *from = cohort_by_id(move.from), *to;

	if ((to = cohort_with(from, watcher, fault)) == NULL ||
	    renew_cohorts(false, fault) == -1)
		return (-1);
	if (from != NULL && books_read_cohort(from, fault) == 0)
		ledger_inherit(&to->ledger, &from->ledger);
	move =
	    (struct pmk_move){ move.pid, move.flags, move.from, to->id, 0, 0 };
	return (module_call(PMK_MOVE, &move, fault) == -1 && errno != ESRCH ?
		-1 :
		0);
}

/*
 * Visits each cohort that a thread or process is in; one that has ended is in
 * none.  An exec meanwhile takes a thread elsewhere, so this returns 0 only if
 * all were where they should be, and otherwise 1.
 */
static int
attach_task(
    pid_t id, uint32_t flags, struct watcher *watcher, struct fault *fault)
{
	uint32_t from = 0;
	int result = 0;

	do {
		struct pmk_move look = { (uint32_t)id, flags, from, from, 0,
			0 };

		if (module_call(PMK_MOVE, &look, fault) == -1)
			return (errno == ESRCH ? 0 : -1);
		if (look.found == 0)
			result |= from != 0;
		else if (!cohort_has(cohort_by_id(from), watcher))
			result =
			    move_cohort(look, watcher, fault) == 0 ? 1 : -1;
		from = look.next;
	} while (from != 0 && result != -1);
	return (result);
}

/* Taken as a whole, a process loses none of the threads that it is starting. */
static int
attach(struct watcher *watcher, struct fault *fault)
{
	const struct tasks *tasks = watcher->tasks;
	bool whole = tasks->whole && tasks->inherit;

	for (size_t i = 0; i < tasks->count; i++) {
		const struct task *task = &tasks->list[i];
		int result = 1;

		if (whole && i > 0 && task->pid == task[-1].pid)
			continue;
		for (int pass = 0; result == 1 && pass < PASSES_MAX; pass++)
			result = attach_task(whole ? task->pid : task->tid,
			    whole ? PMK_PROCESS : 0, watcher, fault);
		if (result == -1)
			return (-1);
	}
	watcher->attached = true;
	LIST_REMOVE(watcher, link);
	return (0);
}

static int
apply(struct fault *fault)
{
	struct watcher *watcher;

	if (books_take_news()) {
		cpus_stale = true;
		pins_excuse();
	}
	cpus_stale = cpus_stale || layout_is_stale();
	if ((cpus_stale ? renew_all(fault) : renew_cohorts(true, fault)) == -1)
		return (-1);
	while ((watcher = LIST_FIRST(&unattached)) != NULL)
		if (attach(watcher, fault) == -1)
			return (-1);
	tidy();
	return (0);
}

int
commit_apply(struct fault *fault)
{
	int result = apply(fault);

	if (result == 0)
		pins_settle();
	turns_review();
	return (result);
}

const struct bindings *
commit_cpu_bindings(void)
{
	return (&cpu_bindings);
}

void
commit_clear(void)
{
	CPUS_FOREACH(cpu, module_known()) {
		ledger_free(books_of_cpu(cpu));
		books_of_cpu(cpu)->robbed = false;
	}
	layout_forget(&cpu_bindings);
	layout_clear();
	ring_close_all();
	cpus_stale = true;
}
