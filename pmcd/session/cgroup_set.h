/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Keeps the members of each cgroup set (cgroup_member.h) in step with the
 * cgroups that match, and with whether the set's own session is running.
 */

#ifndef PMCD_SESSION_CGROUP_SET_H
#define PMCD_SESSION_CGROUP_SET_H

#include "session/cgroup_member.h"
#include "session/spec.h"

void cgroup_set_init(struct event_base *);

/*
 * Makes a new session a set, and takes the patterns and the events out of its
 * spec.  It has no members until its first step.
 */
int cgroup_set_open(
    struct client_session *, struct session_spec *, struct fault *);

/*
 * Does a millisecond or so of the work that is due, and returns whether more is
 * waiting.  A timer does so too.  The first step claims the saved members.
 */
bool cgroup_set_step(struct cgroup_set *);

/* Tries what has failed again now, rather than in a few seconds. */
void cgroup_set_retry(struct cgroup_set *);

/* Fails if a new set, after its last step, is of no use to its client. */
int cgroup_set_check(struct cgroup_set *, struct fault *);

/* Has the next steps start or stop the members, as the set's session has. */
void cgroup_set_follow(struct cgroup_set *);

/* Comes after the sessions of all the members have been reset. */
void cgroup_set_after_reset(struct cgroup_set *);

/* Frees a set, once the sessions of its members have been destroyed. */
void cgroup_set_close(struct cgroup_set *, bool shutdown);

#endif
