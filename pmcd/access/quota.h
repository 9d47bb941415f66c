/* SPDX-License-Identifier: BSD-2-Clause */

/* What each user holds, and the limits that apply to all but root. */

#ifndef PMCD_ACCESS_QUOTA_H
#define PMCD_ACCESS_QUOTA_H

#include <sys/queue.h>

#include "base/config.h"

/* Owns the sessions that pmcd.conf declares.  No process has this uid. */
#define USER_SYSTEM ((uid_t)-1)

/* Stands for uid 0 without root's privileges, as in a container. */
#define USER_CONFINED_ROOT ((uid_t)-2)

#define QUOTA_NONE UINT64_MAX

/* A user who has a connection or a session. */
struct user {
	LIST_ENTRY(user) link;
	uid_t uid;
	unsigned holders;
	char *name;
	uint64_t used[QUOTA_COUNT];

	/* These are for rpc/fair_queue.c. */
	TAILQ_ENTRY(user) waiting;
	TAILQ_HEAD(, job) jobs;
};

/* Returns NULL if the user has no connection and no session. */
struct user *user_find(uid_t);

/* Finds or creates a user.  Returns NULL if memory ran out. */
struct user *user_hold(uid_t);
void user_release(struct user *);

/* The login name, or else the uid as text. */
const char *user_name(struct user *);

/* Lifts the limits for everyone, in a daemon that serves only its parent. */
void quota_disable(void);

uint64_t quota_limit(const struct user *, enum quota);

/* What all users hold together. */
uint64_t quota_total(enum quota);

/* How much more the user may take, alone and together with the others. */
uint64_t quota_room(const struct user *, enum quota);

/* Fails if the user may not take that much more. */
int quota_check(const struct user *, enum quota, uint64_t more, struct fault *);

void quota_charge(struct user *, enum quota, uint64_t);
void quota_refund(struct user *, enum quota, uint64_t);

/* Fails if the user may not have a connection on that descriptor. */
int quota_admit(const struct user *, int fd, struct fault *);

/*
 * The last quarter of the daemon's descriptors is kept for root.  This fails if
 * the user's next descriptor would be one of those.  USER_SYSTEM must also
 * leave an eighth for the other users.
 */
int quota_check_root_reserve(const struct user *, struct fault *);

#endif
