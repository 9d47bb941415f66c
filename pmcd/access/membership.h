/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Follows who is in the configured group, according to the group database.
 *
 * A process keeps its groups when its user is taken out of them, and can have
 * groups that the database never gave it, as from systemd.  So a user counts as
 * having left only if the database once listed them and no longer does.
 */

#ifndef PMCD_ACCESS_MEMBERSHIP_H
#define PMCD_ACCESS_MEMBERSHIP_H

#include <sys/types.h>

#include <stdbool.h>

struct event_base;

enum membership {
	MEMBERSHIP_UNLISTED, /* or not looked up yet */
	MEMBERSHIP_LISTED,
	MEMBERSHIP_LEFT
};

/* The function is called whenever an answer below may have changed. */
int membership_init(struct event_base *, void (*changed)(void));
void membership_fini(void);

/* Looks the group and its users up again.  Call it after a reload. */
void membership_configure(void);

/* Gives the id of the configured group, if there is such a group. */
bool membership_group(gid_t *);

/* Returns what is known now, and follows the user from here on. */
enum membership membership_of(uid_t);

/*
 * Takes note that a user was listed in a group before the daemon started.  It
 * waits for the database, so it is only for the time before clients are served.
 */
void membership_recall(uid_t, gid_t);

#endif
