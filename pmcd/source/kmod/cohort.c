/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>

#include "core/target.h"
#include "source/kmod/cohort.h"
#include "source/kmod/module.h"

/* These bound what a user's overlapping sessions can make the kernel hold. */
#define WATCHERS_MAX 1024      /* of one thread */
#define USER_COHORTS_MAX 2048  /* that a user other than root has a part in */
#define USERS_COHORTS_MAX 4096 /* that any such user has */

/* A change to the CPUs' events has every cohort's plan made anew. */
#define USER_EVENTS_MAX 32768 /* of such a user, summed over cohorts */

#define CROWDED "too many sessions overlap on these processes; delete some"

static RB_HEAD(cohort_tree, cohort) cohorts = RB_INITIALIZER(&cohorts);
static LIST_HEAD(, cohort) waiting[CHORES];

static int
compare(const struct cohort *a, const struct cohort *b)
{
	return ((a->id > b->id) - (a->id < b->id));
}

RB_PROTOTYPE(cohort_tree, cohort, node, compare)
RB_GENERATE(cohort_tree, cohort, node, compare)

struct cohort *
cohort_next(struct cohort *cohort)
{
	return (cohort == NULL ? RB_MIN(cohort_tree, &cohorts) :
				 RB_NEXT(cohort_tree, &cohorts, cohort));
}

struct cohort *
cohort_by_id(uint32_t id)
{
	struct cohort key;

	key.id = id;
	return (RB_FIND(cohort_tree, &cohorts, &key));
}

void
cohort_set_due(struct cohort *cohort, enum chore chore, bool due)
{
	if (due && !cohort->due[chore])
		LIST_INSERT_HEAD(&waiting[chore], cohort, waits[chore]);
	else if (!due && cohort->due[chore])
		LIST_REMOVE(cohort, waits[chore]);
	cohort->due[chore] = due;
}

struct cohort *
cohort_next_due(struct cohort *cohort, enum chore chore)
{
	return (cohort == NULL ? LIST_FIRST(&waiting[chore]) :
				 LIST_NEXT(cohort, waits[chore]));
}

/* An overlap of sessions has begun or ended here, which may empty its kin. */
static void
doubt_kin(const struct cohort *cohort)
{
	const struct tie *tie;

	for (unsigned i = 0; i < cohort->nties; i++)
		if (cohort->ties[i].watcher != NULL)
			LIST_FOREACH(tie, &cohort->ties[i].watcher->ties, link)
				if (tie->cohort->nties > 1)
					cohort_set_due(
					    tie->cohort, CHORE_TIDY, true);
}

bool
cohort_has(const struct cohort *cohort, const struct watcher *watcher)
{
	for (unsigned i = 0; cohort != NULL && i < cohort->nties; i++)
		if (cohort->ties[i].watcher == watcher)
			return (true);
	return (false);
}

bool
tie_counts(const struct tie *tie)
{
	return (tie->watcher != NULL &&
	    !(tie->before_exec && tie->watcher->awaits_exec));
}

static void
close_path(struct path *path)
{
	if (path->to == NULL)
		return;
	LIST_REMOVE(path, link);
	/* This may have been all that kept it. */
	cohort_set_due(path->to, CHORE_TIDY, true);
	path->to = NULL;
}

static void
destroy(struct cohort *cohort)
{
	close_path(&cohort->at_birth);
	close_path(&cohort->at_exec);
	while (!LIST_EMPTY(&cohort->entrances))
		close_path(LIST_FIRST(&cohort->entrances));
	for (enum chore chore = 0; chore < CHORES; chore++)
		cohort_set_due(cohort, chore, false);
	for (unsigned i = 0; i < cohort->nties; i++)
		if (cohort->ties[i].watcher != NULL)
			LIST_REMOVE(&cohort->ties[i], link);
	if (cohort->id != 0) {
		RB_REMOVE(cohort_tree, &cohorts, cohort);
		module_drop(cohort->id);
	}
	layout_forget(&cohort->bindings);
	ledger_free(&cohort->ledger);
	free(cohort);
}

/* How a cohort's ties pass to a successor. */
#define BORN 0x1     /* only watchers that follow new tasks come along */
#define EXECUTED 0x2 /* none of them waits for an exec any more */

/* A cohort that is not yet known to anyone, with room for one more tie. */
static struct cohort *
sketch(const struct cohort *from, int passage)
{
	unsigned count = from != NULL ? from->nties : 0;
	struct cohort *cohort =
	    calloc(1, sizeof(*cohort) + (count + 1) * sizeof(cohort->ties[0]));

	for (unsigned i = 0; cohort != NULL && i < count; i++) {
		const struct tie *tie = &from->ties[i];

		if (tie->watcher == NULL ||
		    ((passage & BORN) != 0 && !tie->watcher->tasks->inherit))
			continue;
		cohort->ties[cohort->nties++] =
		    (struct tie){ .watcher = tie->watcher,
			    .before_exec =
				tie->before_exec && (passage & EXECUTED) == 0 };
	}
	return (cohort);
}

/* Ties are in the order in which their watchers joined. */
static bool
same_ties(const struct cohort *known, const struct cohort *wanted)
{
	unsigned matched = 0;

	for (unsigned i = 0; i < known->nties; i++) {
		const struct tie *tie = &known->ties[i];

		if (tie->watcher == NULL)
			continue;
		if (matched == wanted->nties ||
		    tie->watcher != wanted->ties[matched].watcher ||
		    tie->before_exec != wanted->ties[matched].before_exec)
			return (false);
		matched++;
	}
	return (matched == wanted->nties);
}

static int
enrol(struct cohort *cohort, struct fault *fault)
{
	struct pmk_context context = { 0 };

	cohort_set_due(cohort, CHORE_RENEW, true);
	for (struct tie *tie = cohort->ties; tie < cohort->ties + cohort->nties;
	     tie++) {
		tie->cohort = cohort;
		LIST_INSERT_HEAD(&tie->watcher->ties, tie, link);
	}
	if (cohort->nties > WATCHERS_MAX)
		return (fail(fault, FAULT_LIMIT, CROWDED));
	if (module_call(PMK_CONTEXT, &context, fault) == -1)
		return (-1);
	cohort->id = context.id;
	RB_INSERT(cohort_tree, &cohorts, cohort);
	return (0);
}

static int settle(struct cohort *, struct cohort **, struct fault *);

/* Gives the id that the module knows the path's end by, or 0 if it has none. */
static int
open_path(struct cohort *from, struct path *path, int passage, uint32_t *id,
    struct fault *fault)
{
	struct cohort *to;

	if (settle(sketch(from, passage), &to, fault) == -1)
		return (-1);
	*id = to == NULL ? 0 : to == from ? PMK_SAME : to->id;
	if (to != NULL && to != from) {
		path->to = to;
		LIST_INSERT_HEAD(&to->entrances, path, link);
	}
	return (0);
}

/* Each step loses ties or a wait, so this recurses two deep at most. */
static int
link_successors(struct cohort *cohort, struct fault *fault)
{
	struct pmk_context context = { .id = cohort->id };

	if (open_path(cohort, &cohort->at_birth, BORN, &context.at_fork,
		fault) == -1 ||
	    open_path(cohort, &cohort->at_exec, EXECUTED, &context.at_exec,
		fault) == -1)
		return (-1);
	context.at_thread = context.at_fork;
	if (context.at_exec == PMK_SAME)
		context.at_exec = 0;
	return (module_call(PMK_CONTEXT, &context, fault));
}

/* Consumes a sketch, and gives the cohort with its ties, or NULL for none. */
static int
settle(struct cohort *wanted, struct cohort **result, struct fault *fault)
{
	const struct tie *tie;

	*result = NULL;
	if (wanted == NULL)
		return (fail_memory(fault));
	/*
	 * Of cohorts that have become alike, take the last, which is the
	 * oldest. Otherwise each would be kept alive by a path from the next.
	 */
	if (wanted->nties > 0)
		LIST_FOREACH(
		    tie, &wanted->ties[wanted->nties - 1].watcher->ties, link)
			if (same_ties(tie->cohort, wanted))
				*result = tie->cohort;
	if (wanted->nties == 0 || *result != NULL) {
		free(wanted);
		return (0);
	}
	if (enrol(wanted, fault) == -1 ||
	    link_successors(wanted, fault) == -1) {
		destroy(wanted);
		return (-1);
	}
	*result = wanted;
	return (0);
}

static bool
is_crowding(uid_t user)
{
	struct cohort *cohort;
	unsigned count = 0, events = 0, all = 0;

	RB_FOREACH(cohort, cohort_tree, &cohorts) {
		unsigned before = events;
		bool of_users = false;

		for (unsigned i = 0; i < cohort->nties; i++) {
			const struct watcher *watcher = cohort->ties[i].watcher;

			if (watcher != NULL && watcher->user == user)
				events += watcher->events;
			of_users |= watcher != NULL && watcher->user != 0;
		}
		count += events > before;
		all += of_users;
	}
	return (count >= USER_COHORTS_MAX || events >= USER_EVENTS_MAX ||
	    all >= USERS_COHORTS_MAX);
}

struct cohort *
cohort_with(
    const struct cohort *from, struct watcher *watcher, struct fault *fault)
{
	struct cohort *wanted, *cohort;

	if (watcher->user != 0 && is_crowding(watcher->user)) {
		fault_set(fault, FAULT_LIMIT, CROWDED);
		return (NULL);
	}
	if ((wanted = sketch(from, 0)) != NULL)
		wanted->ties[wanted->nties++] =
		    (struct tie){ .watcher = watcher,
			    .before_exec = watcher->tasks->on_exec };
	if (settle(wanted, &cohort, fault) == -1)
		return (NULL);
	if (from != NULL)
		doubt_kin(from);
	return (cohort);
}

static bool
is_watched(const struct cohort *cohort)
{
	for (unsigned i = 0; i < cohort->nties; i++)
		if (cohort->ties[i].watcher != NULL)
			return (true);
	return (false);
}

void
cohort_leave(struct watcher *watcher)
{
	struct tie *tie, *next;

	LIST_FOREACH_SAFE(tie, &watcher->ties, link, next) {
		LIST_REMOVE(tie, link);
		tie->watcher = NULL;
		cohort_set_due(tie->cohort, CHORE_RENEW, true);
		if (is_watched(tie->cohort))
			doubt_kin(tie->cohort);
		else
			destroy(tie->cohort);
	}
}

bool
cohort_retire(struct cohort *cohort)
{
	struct claim *claim;

	if (cohort->threads > 0 || !LIST_EMPTY(&cohort->entrances))
		return (false);
	for (unsigned i = 0; i < cohort->nties; i++) {
		if (!tie_counts(&cohort->ties[i]))
			continue;
		LIST_FOREACH(claim, &cohort->ties[i].watcher->claims, link)
			for (unsigned m = 0; m < claim->unit.size; m++)
				count_add(&claim->retired[m],
				    ledger_tally(
					&cohort->ledger, claim->slots[m]));
	}
	destroy(cohort);
	return (true);
}
