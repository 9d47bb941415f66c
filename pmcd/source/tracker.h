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
};

/* With everywhere set, the daemon may observe whole CPUs, which is cheaper. */
void tracker_init(struct event_base *, bool everywhere);

struct tracker *tracker_open(const struct tasks *, struct fault *);
void tracker_close(struct tracker *);
const struct tracker_status *tracker_status(struct tracker *);

/* Lists the tasks that are alive and still counted.  Free the list. */
int tracker_tasks(
    struct tracker *, struct task **, size_t *count, struct fault *);

/*
 * Whether no task can have gained privilege since the tracker was opened or
 * last marked.  Checking the tasks now would not show that, as one may have
 * ended or dropped its privilege.
 */
bool tracker_saw_no_privilege_gain(struct tracker *);
void tracker_mark(struct tracker *);

/* Marks every task that is not in the list as uncounted. */
void tracker_keep_only(
    struct tracker *, const struct task *, size_t count, const char *cause);

/* Leaves out the tasks that are created from now on. */
void tracker_ignore_new_tasks(struct tracker *);

/* Notes that some task is going uncounted from now on. */
void tracker_note_gap(struct tracker *, const char *cause);

#endif
