/* SPDX-License-Identifier: BSD-2-Clause */

/* What FreeBSD's tracker offers in addition to source/tracker.h. */

#ifndef PMCD_SOURCE_RUSAGE_TRACKER_H
#define PMCD_SOURCE_RUSAGE_TRACKER_H

#include <sys/param.h>

#include "os/peer.h"
#include "source/rusage/usage.h"
#include "source/tracker.h"

struct tracker *tracker_open(const struct tasks *, struct fault *);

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

/* Reads every task, and returns the usage since the tracker was opened. */
const struct account *tracker_account(struct tracker *);

/* Returns the ordinary user who owned every initial task, or NULL. */
const struct peer *tracker_owner(const struct tracker *);

/* Whether a process is alive, tracked and still counted. */
bool tracker_follows(struct tracker *, pid_t);

/* A counted process was forked, or with no parent it executed a program. */
struct task_news {
	pid_t pid, parent;
	char name[MAXCOMLEN + 1]; /* of the program; empty if it has ended */
};

/* From now on the tracker keeps its latest news, for one reader. */
int tracker_keep_news(struct tracker *, struct fault *);

/*
 * Takes the oldest piece of news, if there is any.  Adds to *missed how many
 * were overwritten unread.
 */
bool tracker_take_news(struct tracker *, struct task_news *, uint64_t *missed);

#endif
