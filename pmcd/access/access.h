/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Who may count what.  The kernel trusts the daemon, so these checks are the
 * only ones.
 */

#ifndef PMCD_ACCESS_ACCESS_H
#define PMCD_ACCESS_ACCESS_H

#include "core/event_list.h"
#include "os/peer.h"

enum right {
	RIGHT_OWN_PROCESSES,
	RIGHT_CPUS,
	RIGHT_KERNEL,
	RIGHT_PINNED,
	RIGHT_TRACEPOINTS,
	RIGHT_ALL_PMUS,
	RIGHT_ALL_USERS,
	RIGHT_COUNT
};

/* Learns what the kernel allows, and the group's id.  Repeat after a reload. */
void access_configure(void);

/* A daemon that an ordinary user started serves that user and root. */
int access_admit(const struct peer *, struct fault *);

/* Returns the id of the user who owns a peer's sessions, for user_hold(). */
uid_t access_user(const struct peer *);

/*
 * Returns what a session keeps of the peer that opened it.  The copy owns no
 * memory, and its pids are the daemon's.
 */
struct peer access_opener(const struct peer *, bool needs_group);

/* Whether that session needs the group, and its owner is no longer in it. */
bool access_has_lapsed(const struct peer *opener);

/* Whether it is the group that gives the peer its rights. */
bool access_is_member(const struct peer *);

const char *access_name(enum right);
bool access_has(const struct peer *, enum right);

/* Fails with a message that starts with what was attempted. */
int access_require(
    const struct peer *, enum right, const char *attempt, struct fault *);

/* Checks an event by its encoding, and may narrow it to user mode. */
int access_check_event(
    const struct peer *, struct event_spec *, struct fault *);

/* Whether an event that passed the check is more than anyone may count. */
bool access_event_needs_group(const struct event_spec *);

#endif
