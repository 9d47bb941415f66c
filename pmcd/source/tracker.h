/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A tracker follows a session's tasks through fork, exec and exit, to learn
 * what counts do not show: when the tasks began and ended, and whether any is
 * no longer counted, as happens after a setuid exec.
 */

#ifndef PMCD_SOURCE_TRACKER_H
#define PMCD_SOURCE_TRACKER_H

#include <stdint.h>

#include "base/fault.h"
#include "core/target.h"

#define GAP_PRIVILEGED_EXEC                                                   \
	"a watched process executed a setuid or otherwise protected program " \
	"(or died in an exec), and was not counted from then on"

struct event_base;

struct tracker_status {
	uint64_t exec_at;  /* the first exec, or 0 */
	uint64_t ended_at; /* the last exit, or 0 while any task lives */

	/* This grows at each call for as long as counts may be missed. */
	uint32_t gaps;
	const char *gap;

	/* This grows likewise, but only while an uncounted task is alive. */
	uint32_t uncounted;
	const char *uncounted_cause;

	/*
	 * Unless NULL, why it may not know every task.  Attaching anew ends
	 * this.
	 */
	const char *doubt;

	uint32_t changes; /* grows when a process comes or goes */
};

/* With everywhere set, the daemon may observe whole CPUs, which is cheaper. */
void tracker_init(struct event_base *, bool everywhere);

/* A tracker is opened by attaching; see attacher.h. */
void tracker_close(struct tracker *);
const struct tracker_status *tracker_status(struct tracker *);

/* Lists the tasks that are alive.  Free the list. */
int tracker_tasks(
    struct tracker *, struct task **, size_t *count, struct fault *);

/*
 * Has the callback told, within a moment, that a process has come or gone.  It
 * must not call the tracker.  Where that cannot be done, it is told late.
 */
void tracker_notify(struct tracker *, void (*)(void *), void *);

#endif
