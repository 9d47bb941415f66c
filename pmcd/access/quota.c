/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/param.h>
#include <sys/resource.h>

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "proto/text.h"
#include "proto/value.h"
#include "access/quota.h"

static const struct {
	const char *things;
	const char *key;
	const char *cure;
} quotas[QUOTA_COUNT] = {
	[QUOTA_CONNECTIONS] = { "connections", "max-connections",
	    "close some" },
	[QUOTA_SESSIONS] = { "sessions", "max-sessions",
	    "delete some (see \"pmcctl list\")" },
	[QUOTA_SUBSCRIPTIONS] = { "subscriptions", "max-subscriptions",
	    "poll session.list instead" },
	[QUOTA_EVENTS] = { "events", "max-events",
	    "count fewer, or delete sessions" },
	[QUOTA_DESCRIPTORS] = { "descriptors, one for each event on each thread or CPU",
	    "max-descriptors", "count fewer events or threads" },
	[QUOTA_BUFFERED] = { "buffered bytes", "max-buffered",
	    "read your replies, or ask for less at once" },
	[QUOTA_RINGS] = { "bytes of sample buffers on each CPU", "max-rings",
	    "close a sampling session" },
	[QUOTA_PUBLIC] = { "events and metrics in public sessions",
	    "max-public", "make fewer public" },
};

static LIST_HEAD(, user) users = LIST_HEAD_INITIALIZER(users);
static uint64_t nusers;
static bool trusting;

struct user *
user_hold(uid_t uid)
{
	struct user *user;

	LIST_FOREACH(user, &users, link)
		if (user->uid == uid)
			break;
	if (user == NULL) {
		if ((user = calloc(1, sizeof(*user))) == NULL)
			return (NULL);
		user->uid = user->turn.uid = uid;
		TAILQ_INIT(&user->turn.jobs);
		LIST_INSERT_HEAD(&users, user, link);
		nusers++;
	}
	user->holders++;
	return (user);
}

void
user_release(struct user *user)
{
	if (--user->holders > 0)
		return;
	LIST_REMOVE(user, link);
	nusers--;
	free(user->name);
	free(user);
}

/* Looked up when first needed, because a directory service can be slow. */
const char *
user_name(struct user *user)
{
	static char text[CONFIG_NAME_SIZE];
	const struct passwd *entry;

	if (user->name != NULL)
		return (user->name);
	if (user->uid == USER_SYSTEM)
		return ("system");
	errno = 0;
	if ((entry = getpwuid(user->uid)) != NULL &&
	    strcmp(entry->pw_name, "system") != 0)
		proto_text_clean(text, sizeof(text), entry->pw_name);
	else
		proto_u64_format(text, user->uid);
	if (entry != NULL || !fault_is_shortage(errno))
		user->name = strdup(text);
	return (text);
}

uint64_t
user_total(enum quota quota)
{
	const struct user *user;
	uint64_t total = 0;

	LIST_FOREACH(user, &users, link)
		total += user->used[quota];
	return (total);
}

void
user_trust_all(void)
{
	trusting = true;
}

static bool
is_limited(const struct user *user)
{
	return (user->uid != 0 && user->uid != USER_SYSTEM && !trusting);
}

uint64_t
user_limit(const struct user *user, enum quota quota)
{
	return (is_limited(user) ? config.quotas[quota] : QUOTA_NONE);
}

/* What all users together have left.  A few cannot use it up. */
static uint64_t
common_room(enum quota quota)
{
	uint64_t room = config.shares * config.quotas[quota];
	const struct user *user;

	if (nusers <= config.shares)
		return (QUOTA_NONE);
	LIST_FOREACH(user, &users, link)
		if (is_limited(user))
			room -= MIN(room, user->used[quota]);
	return (room);
}

uint64_t
user_room(const struct user *user, enum quota quota)
{
	uint64_t room = config.quotas[quota], common;

	if (!is_limited(user))
		return (QUOTA_NONE);
	room -= MIN(room, user->used[quota]);
	common = common_room(quota);
	return (MIN(room, common));
}

int
user_may_take(const struct user *user, enum quota quota, uint64_t more,
    struct fault *fault)
{
	uint64_t limit = user_limit(user, quota);

	if (user->used[quota] + more > limit)
		return (fail(fault, FAULT_LIMIT,
		    "this would take you to %" PRIu64
		    " %s, and the limit is %" PRIu64
		    "; %s, or have root raise %s",
		    user->used[quota] + more, quotas[quota].things, limit,
		    quotas[quota].cure, quotas[quota].key));
	if (is_limited(user) && common_room(quota) < MAX(more, 1))
		return (fail(fault, FAULT_LIMIT,
		    "this would take all users together past %" PRIu64
		    " %s; try again later, or have root raise max-shares",
		    config.shares * limit, quotas[quota].things));
	return (0);
}

/* How many descriptors there are below those that are kept for root. */
static rlim_t
common_part(rlim_t limit)
{
	return (limit - limit / 4);
}

int
user_admit(const struct user *user, int fd, struct fault *fault)
{
	struct rlimit files;

	if (is_limited(user) && getrlimit(RLIMIT_NOFILE, &files) == 0 &&
	    (rlim_t)fd >= common_part(files.rlim_cur))
		return (fail(fault, FAULT_RESOURCES,
		    "pmcd's last descriptors are kept for root; try again later, "
		    "or have root raise its hard limit (ulimit -Hn)"));
	return (user_may_take(user, QUOTA_CONNECTIONS, 1, fault));
}

/*
 * The kernel gives out no number at or above the soft limit.  So this holds for
 * descriptors of every kind, whether or not a quota counts them.
 */
int
user_confine(
    const struct user *user, int (*work)(struct call *), struct call *call)
{
	struct rlimit usual, less;
	int result;

	if (!is_limited(user) || getrlimit(RLIMIT_NOFILE, &usual) == -1)
		return (work(call));
	less = (struct rlimit){ common_part(usual.rlim_cur), usual.rlim_max };
	setrlimit(RLIMIT_NOFILE, &less);
	result = work(call);
	setrlimit(RLIMIT_NOFILE, &usual);
	return (result);
}
