/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A task set is one session's tasks.  A context, here as in the module, is the
 * threads that belong to the same task sets.  When a session joins threads that
 * are already counted they move to a new context, and children that they forked
 * earlier stay behind; so a task set's count is a sum over contexts.
 */

#ifndef PMCD_SOURCE_KMOD_CONTEXTS_H
#define PMCD_SOURCE_KMOD_CONTEXTS_H

#include "source/kmod/bindings.h"
#include "source/kmod/totals.h"

struct task_set {
	RB_ENTRY(task_set) node;
	LIST_ENTRY(task_set) link; /* until it is attached */
	const struct tasks *tasks;
	struct request_list requests;
	LIST_HEAD(, membership) memberships;
	uid_t user;
	unsigned events;     /* in its requests */
	uint64_t generation; /* of the last read */
	uint32_t view;	     /* the id of its thread's view, or 0 */
	int view_fd;
	pid_t last_attached; /* a process or a thread */
	bool attached;
	bool awaits_exec;

	/* A thread escapes counting when it gains privilege by exec. */
	uint32_t uncounted;  /* the tracker's number, at the last read */
	bool escaped_lately; /* the module has reported one since then */
	bool escaped_ever;
	bool escaped_unseen; /* it has reported one that the tracker missed */
};

/* A task set's part in a context. */
struct membership {
	LIST_ENTRY(membership) link;
	struct task_set *set; /* NULL once that has gone */
	struct context *context;
	bool before_exec; /* these threads have yet to execute a program */
};

/* The context that threads pass to from another. */
struct successor {
	LIST_ENTRY(successor) link; /* among that context's predecessors */
	struct context *to;
};

/* Each kind of pending work has a list, so that a commit need not visit all. */
enum dirty {
	DIRTY_TABLES,  /* the context's tables are out of date */
	DIRTY_THREADS, /* it may have no threads left */
	DIRTY_KINDS
};

struct context {
	RB_ENTRY(context) node;
	LIST_ENTRY(context) dirty_links[DIRTY_KINDS];
	bool dirty[DIRTY_KINDS];
	uint32_t id;
	struct successor at_fork, at_exec;
	LIST_HEAD(, successor) predecessors;
	struct bindings bindings;
	struct totals totals;

	uint64_t threads, missed, privileged; /* as last read */
	unsigned nmembers;
	struct membership members[];
};

/* These iterate over all contexts, or the dirty ones, starting from NULL. */
struct context *context_next(struct context *);
struct context *context_next_dirty(struct context *, enum dirty);

struct context *context_by_id(uint32_t);
void context_set_dirty(struct context *, enum dirty, bool);

/* Finds or makes the context for threads of another, or of none, plus a set. */
struct context *context_with(
    const struct context *, struct task_set *, struct fault *);

/* Returns NULL if the context is NULL, or the set has no part in it. */
const struct membership *context_membership(
    const struct context *, const struct task_set *);

/* Whether the threads count for the set yet.  False for NULL. */
bool membership_counts(const struct membership *);

/* Takes a set out of its contexts, and destroys those left with none. */
void context_leave_all(struct task_set *);

/* Destroys a context that no thread is in or can enter, keeping its counts. */
void context_retire(struct context *);

#endif
