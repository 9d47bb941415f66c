/* SPDX-License-Identifier: BSD-2-Clause */

/* What Linux's tracker offers its attacher, in addition to source/tracker.h. */

#ifndef PMCD_SOURCE_PERF_TRACKER_H
#define PMCD_SOURCE_PERF_TRACKER_H

#include <sys/queue.h>
#include <sys/tree.h>

#include "source/perf/sideband.h"
#include "source/tracker.h"

/* Whether a thread has the session's counters. */
enum cover {
	COVER_NONE,	 /* it has none yet */
	COVER_UNPROVEN,	 /* it has its own, but may have been in a fork by then
			  */
	COVER_MIXED,	 /* it may have inherited some, all or none */
	COVER_FULL,	 /* it has them all, and so will its children */
	COVER_UNCOUNTED, /* it has lost them, or could not be given them */
	COVERS
};

struct tracked_task {
	RB_ENTRY(tracked_task) node;
	TAILQ_ENTRY(tracked_task) link; /* among those with the same cover */
	struct task task;
	struct tracker *tracker;
	enum cover cover;
	pid_t origin; /* the attached thread from which its counters come */
	uint64_t attached_at; /* if it was attached itself */
	bool executing;	      /* an exec has been seen, and no mapping since */
	bool listed; /* it was found in /proc, and not by a fork record */
};

struct tracker {
	LIST_ENTRY(tracker) link;
	TAILQ_HEAD(, tracked_task) tasks[COVERS];
	size_t count;
	const struct tasks *target;
	bool inherit;
	bool attaching;
	bool spoiled; /* the attach that is under way has to begin again */
	const char *lasting_gap; /* unless NULL, every status reports it */
	uint64_t last_exit;
	uint64_t pruned_at;
	void (*notify)(void *);
	void *notify_arg;
	struct sideband_subscription subscription;
	struct tracker_status status;
};

/* It starts with no tasks. */
struct tracker *tracker_open(const struct tasks *, struct fault *);

struct tracked_task *tracker_find(struct tracker *, struct task);

/* Whether it knows any thread of that process. */
bool tracker_has_process(struct tracker *, pid_t);

/* Returns NULL, having noted a lasting gap, if there is no room. */
struct tracked_task *tracker_add(struct tracker *, struct task, enum cover);
void tracker_remove(struct tracked_task *, uint64_t time_ns);
void tracker_set_cover(struct tracked_task *, enum cover);
void tracker_mark_uncounted(struct tracked_task *, const char *cause);

#define GAP_ATTACH_MISSED                                 \
	"threads were starting while pmcd attached, and " \
	"some may not be counted"

#endif
