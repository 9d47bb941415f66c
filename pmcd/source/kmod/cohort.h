/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A watcher is one session's tasks.  A cohort is the threads that have the same
 * watchers, and is one of the module's contexts.  When a session joins threads
 * that are already watched they move to a new cohort, and children that they
 * forked earlier stay behind; so a watcher's count is a sum over cohorts.
 */

#ifndef PMCD_SOURCE_KMOD_COHORT_H
#define PMCD_SOURCE_KMOD_COHORT_H

#include <sys/tree.h>

#include "source/kmod/layout.h"
#include "source/kmod/ledger.h"

struct watcher {
	RB_ENTRY(watcher) node;
	LIST_ENTRY(watcher) link; /* until it is attached */
	const struct tasks *tasks;
	struct claim_list claims;
	LIST_HEAD(, tie) ties;
	uid_t user;
	unsigned events;     /* in its claims */
	uint64_t generation; /* of the last read */
	bool attached;
	bool awaits_exec;
	uint32_t escapes; /* the watch's, at the last read */
	bool let_go;	  /* the module has let a thread go since */
	bool has_let_go;  /* or ever */
	bool lost_sight;  /* of one that the watch did not see go */
};

/* A watcher's part in a cohort. */
struct tie {
	LIST_ENTRY(tie) link;
	struct watcher *watcher; /* NULL once it has gone */
	struct cohort *cohort;
	bool before_exec; /* these threads have yet to execute a program */
};

/* The way from one cohort to the one that its threads pass to. */
struct path {
	LIST_ENTRY(path) link; /* among those that lead there from others */
	struct cohort *to;
};

/* Work that a cohort is waiting for, so that a commit need not visit all. */
enum chore {
	CHORE_RENEW, /* its tables are out of date */
	CHORE_TIDY,  /* it may have no threads left */
	CHORES
};

struct cohort {
	RB_ENTRY(cohort) node;
	LIST_ENTRY(cohort) waits[CHORES];
	bool due[CHORES];
	uint32_t id;
	struct path at_birth, at_exec;
	LIST_HEAD(, path) entrances;
	struct bindings bindings;
	struct ledger ledger;

	uint64_t threads, missed, privileged; /* as last read */
	unsigned nties;
	struct tie ties[];
};

/* Every cohort in turn, starting from NULL. */
struct cohort *cohort_next(struct cohort *);
struct cohort *cohort_by_id(uint32_t);

void cohort_set_due(struct cohort *, enum chore, bool);

/* Those that wait for a chore in turn, starting from NULL. */
struct cohort *cohort_next_due(struct cohort *, enum chore);

/* The cohort for threads of another, or of none, that a watcher joins. */
struct cohort *cohort_with(
    const struct cohort *, struct watcher *, struct fault *);

bool cohort_has(const struct cohort *, const struct watcher *);

/* Whether a tie's threads count for its watcher yet. */
bool tie_counts(const struct tie *);

/* Takes a watcher out of its cohorts, and ends those left unwatched. */
void cohort_leave(struct watcher *);

/* Ends a cohort that no thread is in or can enter.  Returns whether it did. */
bool cohort_retire(struct cohort *);

#endif
