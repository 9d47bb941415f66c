/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps account of what each user holds, and checks it against the limits. */

#include <sys/param.h>
#include <sys/resource.h>

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "access/quota.h"
#include "proto/text.h"
#include "proto/value.h"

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
	[QUOTA_UNSUPPORTED] = { "events that cannot be counted here",
	    "max-unsupported", "leave those out, or delete sessions" },
	[QUOTA_DESCRIPTORS] = { "descriptors, one for each event on each thread or CPU",
	    "max-descriptors", "count fewer events or threads" },
	[QUOTA_BUFFERED] = { "buffered bytes", "max-buffered",
	    "read your replies, or ask for less at once" },
	[QUOTA_RINGS] = { "bytes of sample buffers on each CPU", "max-rings",
	    "close a sampling session" },
	[QUOTA_COPIES] = { "bytes of shared memory for stack copies",
	    "max-copies", "close a sampling session" },
	[QUOTA_PUBLIC] = { "events and metrics in public sessions",
	    "max-public", "make fewer public" },
};

static LIST_HEAD(, user) users = LIST_HEAD_INITIALIZER(users);
static uint64_t nusers;
static bool disabled;

struct user *
user_find(uid_t uid)
{
	struct user *user;

	LIST_FOREACH(user, &users, link)
		if (user->uid == uid)
			break;
	return (user);
}

struct user *
user_hold(uid_t uid)
{
	struct user *user = user_find(uid);

	if (user == NULL) {
		if ((user = calloc(1, sizeof(*user))) == NULL)
			return (NULL);
		user->uid = uid;
		TAILQ_INIT(&user->jobs);
		LIST_INSERT_HEAD(&users, user, link);
		nusers++;
	}
	user->holders++;
	return (user);
}

void
user_release(struct user *user)
{
	assert(user->holders > 0);
	if (--user->holders > 0)
		return;
	for (int quota = 0; quota < QUOTA_COUNT; quota++)
		assert(user->used[quota] == 0);
	assert(TAILQ_EMPTY(&user->jobs));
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
	if (user->uid == USER_CONFINED_ROOT)
		return ("confined-root");
	errno = 0;
	if ((entry = getpwuid(user->uid)) != NULL &&
	    strcmp(entry->pw_name, "system") != 0 &&
	    strcmp(entry->pw_name, "confined-root") != 0)
		proto_text_clean(text, sizeof(text), entry->pw_name);
	else
		proto_u64_format(text, user->uid);
	if (entry != NULL || !fault_is_shortage(errno))
		user->name = strdup(text);
	return (text);
}

uint64_t
quota_total(enum quota quota)
{
	const struct user *user;
	uint64_t total = 0;

	LIST_FOREACH(user, &users, link)
		total += user->used[quota];
	return (total);
}

void
quota_disable(void)
{
	disabled = true;
}

static bool
is_limited(const struct user *user)
{
	return (user->uid != 0 && user->uid != USER_SYSTEM && !disabled);
}

uint64_t
quota_limit(const struct user *user, enum quota quota)
{
	return (is_limited(user) ? config.quotas[quota] : QUOTA_NONE);
}

/*
 * All users together may hold max-shares times what one may.  This gives what
 * they do hold, or 0 if there are too few of them to reach that limit.
 */
static uint64_t
common_use(enum quota quota)
{
	const struct user *user;
	uint64_t used = 0;

	if (nusers > config.shares)
		LIST_FOREACH(user, &users, link)
			used += is_limited(user) ? user->used[quota] : 0;
	return (used);
}

uint64_t
quota_room(const struct user *user, enum quota quota)
{
	uint64_t own = config.quotas[quota], common = own * config.shares, used;

	if (!is_limited(user))
		return (QUOTA_NONE);
	used = common_use(quota);
	own -= MIN(own, user->used[quota]);
	common -= MIN(common, used);
	return (MIN(own, common));
}

int
quota_check(const struct user *user, enum quota quota, uint64_t more,
    struct fault *fault)
{
	uint64_t limit = quota_limit(user, quota);

	if (user->used[quota] + more > limit)
		return (fail(fault, FAULT_LIMIT,
		    "this would take you to %" PRIu64
		    " %s, and the limit is %" PRIu64
		    "; %s, or have root raise %s",
		    user->used[quota] + more, quotas[quota].things, limit,
		    quotas[quota].cure, quotas[quota].key));
	if (is_limited(user) &&
	    common_use(quota) + more > config.shares * limit)
		return (fail(fault, FAULT_LIMIT,
		    "this would take all users together past %" PRIu64
		    " %s; try again later, or have root raise max-shares",
		    config.shares * limit, quotas[quota].things));
	return (0);
}

void
quota_charge(struct user *user, enum quota quota, uint64_t amount)
{
	user->used[quota] += amount;
}

void
quota_refund(struct user *user, enum quota quota, uint64_t amount)
{
	assert(user->used[quota] >= amount);
	user->used[quota] -= amount;
}

static int
check_descriptor(const struct user *user, int fd, struct fault *fault)
{
	struct rlimit files;

	if (is_limited(user) && getrlimit(RLIMIT_NOFILE, &files) == 0 &&
	    (rlim_t)fd >= files.rlim_cur - files.rlim_cur / 4)
		return (fail(fault, FAULT_RESOURCES,
		    "pmcd's last descriptors are kept for root; try again later, "
		    "or have root raise its hard limit (ulimit -Hn)"));
	return (0);
}

int
quota_admit(const struct user *user, int fd, struct fault *fault)
{
	if (check_descriptor(user, fd, fault) == -1)
		return (-1);
	return (quota_check(user, QUOTA_CONNECTIONS, 1, fault));
}

/*
 * The kernel always gives out the lowest free number, so this takes in
 * descriptors of every kind, whether or not a quota counts them.
 */
static int
next_descriptor(void)
{
	int next = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);

	if (next == -1)
		return (INT_MAX);
	close(next);
	return (next);
}

/*
 * Standing sessions stop an eighth short of root's quarter, which leaves that
 * eighth to users.  What users hold is left out of the account, or they could
 * keep new cgroups from being counted.
 */
static int
check_users_reserve(struct fault *fault)
{
	uint64_t limit = (uint64_t)sysconf(_SC_OPEN_MAX), held = 0;
	const struct user *user;

	LIST_FOREACH(user, &users, link)
		if (is_limited(user))
			held += user->used[QUOTA_DESCRIPTORS] +
			    user->used[QUOTA_CONNECTIONS];
	if ((uint64_t)next_descriptor() <= limit / 8 * 5 + held)
		return (0);
	return (fail(fault, FAULT_RESOURCES,
	    "standing sessions may use 5/8 of pmcd's %" PRIu64
	    " descriptors; raise its hard limit (LimitNOFILE=, ulimit -Hn), or "
	    "count fewer events or cgroups",
	    limit));
}

int
quota_check_root_reserve(const struct user *user, struct fault *fault)
{
	if (user->uid == USER_SYSTEM)
		return (check_users_reserve(fault));
	return (is_limited(user) ?
		check_descriptor(user, next_descriptor(), fault) :
		0);
}
