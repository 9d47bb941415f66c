/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * stat --per-thread has a session for each thread of its target, and one more
 * on the whole target, which keeps the time and tells of the target's end.
 */

#ifndef PMCCTL_STAT_PER_THREAD_H
#define PMCCTL_STAT_PER_THREAD_H

#include "pmcctl/base/options.h"

struct thread_sessions;

/* Returns the spec of the session on the whole target. */
struct pmcd_spec *threads_whole_spec(const struct options *);

/* Opens the sessions, not yet started.  Returns NULL if that fails. */
struct thread_sessions *threads_open(struct pmcd *, const struct options *);

/* These two fail as libpmcd does, without complaining. */
int threads_start(struct thread_sessions *);

/*
 * Given a reading of the whole target, returns one that has the threads' rows
 * instead: event by event, the largest value first.
 */
struct pmcd_reading *threads_read(
    struct thread_sessions *, const struct pmcd_reading *whole, unsigned flags);

/* These two do nothing for NULL. */
void threads_each_session(const struct thread_sessions *,
    void (*visit)(struct pmcd *, const struct pmcd_session *), struct pmcd *);
void threads_take_notification(
    struct thread_sessions *, const struct pmcd_message *);

/* Whether every thread's subscription has brought its last reading. */
bool threads_have_ended(const struct thread_sessions *);

/*
 * Like threads_read(), but from those last readings, marked as partial for the
 * reason.  Returns NULL if one is missing.
 */
struct pmcd_reading *threads_salvage(struct thread_sessions *,
    const struct pmcd_reading *whole, const char *reason);

/* Frees the sessions, and closes them unless the daemon is lost. */
void threads_free(struct thread_sessions *, bool lost);

#endif
