/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_CLIENT_TARGET_H
#define PMCCTL_CLIENT_TARGET_H

#include <stdio.h>

#include "pmcctl/base/options.h"

/* A subscription learns of the target's exit at its next reading. */
#define TARGET_WATCH_MS 100

/* More messages than this are not taken at once, lest they hide a signal. */
#define MESSAGES_AT_ONCE 64

enum target {
	TARGET_NONE,
	TARGET_TASKS, /* -p or -t */
	TARGET_CPUS   /* -a, -C or -G */
};

/* As perf does, drops -a and -C with a warning if there is a -p or a -t. */
void target_prefer_tasks(struct options *);

/* Dies if the options conflict, or a pid is malformed. */
enum target target_kind(const struct options *);
bool target_has_cgroups(const struct options *);

/* Visits each id in lists such as "412,415", and dies if one is malformed. */
void target_each_id(
    const struct words *, const char *what, void (*)(void *, pid_t), void *);

/* Returns a spec with the events, or the default ones, and any named target. */
struct pmcd_spec *target_spec(const struct options *);

/* Returns those events as one list, without the metrics', for free(3). */
char *target_events(const struct options *);

/* Adds those events to a spec as one group. */
void target_add_group(struct pmcd_spec *, const struct options *);

/* Sets the target of a spec, and any mode for all its events. */
void target_apply(struct pmcd_spec *, const struct options *);

/*
 * Frees the spec, and returns its session or NULL.  It runs at once on a target
 * that was named, and otherwise from the command's exec.  With --delay it
 * waits to be started.
 */
struct pmcd_session *target_open(
    struct pmcd *, struct pmcd_spec *, const struct options *, pid_t command);

/* The same, but instead of complaining it gives the message, for free(3). */
struct pmcd_session *target_try_open(struct pmcd *, struct pmcd_spec *,
    const struct options *, pid_t command, char **error);

/*
 * Takes messages that have come, but not so many that a flood could hide a
 * signal.  Passes their records to the function, and sets *ended at the
 * target's end; either may be NULL.  Returns 1 if more may be waiting, 0 if
 * not, and -1 if the daemon is lost.
 */
int target_receive(struct pmcd *, void (*)(void *, const struct pmcd_record *),
    void *, bool *ended);

/* Returns a title such as "CPUs 0-3 during 'make'", for free(3). */
char *target_title(const struct options *);

#endif
