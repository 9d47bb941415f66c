/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * An attacher puts a session's counters on its tasks, a few at a time, and
 * opens their tracker.  When it is done, every event covers the same tasks, and
 * the tracker knows of any that it could not cover.
 *
 * Threads are attached by number, and a number can pass to a stranger.  So the
 * attacher also checks, afterwards, that each is still the owner's.
 */

#ifndef PMCD_SOURCE_ATTACHER_H
#define PMCD_SOURCE_ATTACHER_H

#include "os/process.h"

#define ATTACH_TOO_FAST                                                        \
	"the target executes programs faster than pmcd can attach to it; try " \
	"again, or measure it from its start"

struct attach_request {
	/* If they have a tracker already, its tasks are attached again. */
	struct tasks *tasks;
	struct sampler *sampler;  /* gets the side-band, or NULL */
	const struct peer *owner; /* of every task; NULL for root */

	/* The pinned processes or threads that were asked for. */
	const struct process *processes;
	size_t nprocesses;

	/*
	 * Whether to look for descendants that were born after tasks->since.
	 * Then those asked for may also have ended.  Orphans are looked for
	 * only among the processes born after known_until, by the known tasks
	 * and these dead ones.
	 */
	bool search;
	struct birth_mark known_until;
	const pid_t *dead;
	size_t ndead;

	/* Opens the counters on tasks->list.  Returns 1 if there are any. */
	int (*open)(void *, struct fault *);
	void (*close)(void *);

	/* Adds a thread to the open counters, or removes one and its heirs. */
	int (*add)(void *, struct task, struct fault *);
	void (*remove)(void *, pid_t tid);

	/* Fails if the owner may not have counters on that many threads. */
	int (*reserve)(void *, size_t threads, struct fault *);
	void *arg;
};

/* What the request points to must outlast the attacher. */
struct attacher *attacher_new(const struct attach_request *, struct fault *);

/*
 * Does a fraction of a millisecond's work.  Returns 1 if there is more to do, 0
 * when it is done, and -1 after closing the counters.
 */
int attacher_step(struct attacher *, struct fault *);

/* Closes the counters, so that the next step begins again. */
void attacher_restart(struct attacher *);

/* Leaves the counters and the tracker as they are. */
void attacher_free(struct attacher *);

#endif
