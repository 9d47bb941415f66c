/* SPDX-License-Identifier: BSD-2-Clause */

/* What each user holds, against the limits that apply to all but root. */

#ifndef PMCD_ACCESS_QUOTA_H
#define PMCD_ACCESS_QUOTA_H

#include <sys/queue.h>

#include "base/config.h"
#include "rpc/fair_queue.h"

/* Owns the sessions that pmcd.conf declares.  No process has this uid. */
#define USER_SYSTEM ((uid_t)-1)

#define QUOTA_NONE UINT64_MAX

struct call;

struct user {
	LIST_ENTRY(user) link;
	uid_t uid;
	unsigned holders;
	char *name;
	uint64_t used[QUOTA_COUNT];
	struct turn turn;
};

/* Returns NULL if memory ran out. */
struct user *user_hold(uid_t);
void user_release(struct user *);

/* What all users hold together. */
uint64_t user_total(enum quota);

/* The login name, or else the uid as text. */
const char *user_name(struct user *);

/* Lifts the limits for all, in a daemon that serves only its parent. */
void user_trust_all(void);

uint64_t user_limit(const struct user *, enum quota);

/* How much more the user could take, alone and together with the others. */
uint64_t user_room(const struct user *, enum quota);

/* Whether the user could take that much more. */
int user_may_take(const struct user *, enum quota, uint64_t, struct fault *);

/* Whether the user may have a connection on that descriptor. */
int user_admit(const struct user *, int fd, struct fault *);

/* Does work for a user, with root's quarter of the descriptors out of reach. */
int user_confine(const struct user *, int (*)(struct call *), struct call *);

#endif
