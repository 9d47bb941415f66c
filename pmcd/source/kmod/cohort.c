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

static LIST_HEAD(, cohort) cohorts = LIST_HEAD_INITIALIZER(cohorts);

struct cohort *
cohort_next(struct cohort *cohort)
{
	return (
	    cohort == NULL ? LIST_FIRST(&cohorts) : LIST_NEXT(cohort, link));
}

struct cohort *
cohort_by_id(uint32_t id)
{
	struct cohort *cohort;

	LIST_FOREACH(cohort, &cohorts, link)
		if (cohort->id == id)
			break;
	return (cohort);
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
destroy(struct cohort *cohort)
{
	struct cohort *other;

	LIST_REMOVE(cohort, link);
	LIST_FOREACH(other, &cohorts, link) {
		if (other->at_birth == cohort)
			other->at_birth = NULL;
		if (other->at_exec == cohort)
			other->at_exec = NULL;
	}
	for (unsigned i = 0; i < cohort->nties; i++)
		if (cohort->ties[i].watcher != NULL)
			LIST_REMOVE(&cohort->ties[i], link);
	if (cohort->id != 0)
		module_drop(cohort->id);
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

	LIST_INSERT_HEAD(&cohorts, cohort, link);
	cohort->stale = true;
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
	return (0);
}

static int settle(struct cohort *, struct cohort **, struct fault *);

/* Each step loses ties or a wait, so this recurses two deep at most. */
static int
link_successors(struct cohort *cohort, struct fault *fault)
{
	struct pmk_context context = { .id = cohort->id };

	if (settle(sketch(cohort, BORN), &cohort->at_birth, fault) == -1 ||
	    settle(sketch(cohort, EXECUTED), &cohort->at_exec, fault) == -1)
		return (-1);
	if (cohort->at_birth != NULL)
		context.at_thread = context.at_fork =
		    cohort->at_birth == cohort ? PMK_SAME :
						 cohort->at_birth->id;
	if (cohort->at_exec != NULL && cohort->at_exec != cohort)
		context.at_exec = cohort->at_exec->id;
	return (module_call(PMK_CONTEXT, &context, fault));
}

/* Consumes a sketch, and gives the cohort with its ties: NULL if it has none.
 */
static int
settle(struct cohort *wanted, struct cohort **result, struct fault *fault)
{
	const struct tie *tie;

	*result = NULL;
	if (wanted == NULL)
		return (fail_memory(fault));
	if (wanted->nties > 0)
		LIST_FOREACH(
		    tie, &wanted->ties[wanted->nties - 1].watcher->ties, link)
			if (*result == NULL && same_ties(tie->cohort, wanted))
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
	const struct cohort *cohort;
	unsigned count = 0, events = 0, all = 0;

	LIST_FOREACH(cohort, &cohorts, link) {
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
	return (settle(wanted, &cohort, fault) == -1 ? NULL : cohort);
}

static bool
is_watched(const struct cohort *cohort)
{
	for (unsigned i = 0; i < cohort->nties; i++)
		if (cohort->ties[i].watcher != NULL)
			return (true);
	return (false);
}

bool
cohort_leave(struct watcher *watcher)
{
	struct tie *tie, *next;
	bool remain = false;

	LIST_FOREACH_SAFE(tie, &watcher->ties, link, next) {
		LIST_REMOVE(tie, link);
		tie->watcher = NULL;
		tie->cohort->stale = true;
		if (is_watched(tie->cohort))
			remain = true;
		else
			destroy(tie->cohort);
	}
	return (remain);
}

bool
cohort_retire(struct cohort *cohort)
{
	const struct cohort *other;
	struct claim *claim;

	if (cohort->threads > 0)
		return (false);
	LIST_FOREACH(other, &cohorts, link)
		if (other != cohort &&
		    (other->at_birth == cohort || other->at_exec == cohort))
			return (false);
	for (unsigned i = 0; i < cohort->nties; i++) {
		if (!tie_counts(&cohort->ties[i]))
			continue;
		LIST_FOREACH(claim, &cohort->ties[i].watcher->claims, link)
			for (unsigned m = 0; m < claim->unit.size; m++)
				tally_add(&claim->retired[m],
				    ledger_tally(
					&cohort->ledger, claim->slots[m]));
	}
	destroy(cohort);
	return (true);
}
