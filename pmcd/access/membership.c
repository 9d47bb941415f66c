/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Looks up the group's users every few seconds.  A thread does it, because a
 * directory service can take any time to answer.
 */

#include <errno.h>
#include <event2/event.h>
#include <grp.h>
#include <pthread.h>
#include <pwd.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "access/membership.h"
#include "access/quota.h"

#define PERIOD_MS 3000
#define ENTRY_BYTES_MAX (64 << 20)
#define GROUPS_MAX 65536

struct member {
	LIST_ENTRY(member) link;
	uid_t uid;
	enum membership state;
	bool followed; /* it is part of each lookup */
};

/* The thread owns this until it sets "done". */
struct lookup {
	atomic_bool done;
	char name[sizeof(config.group)];
	bool answered, exists;
	gid_t gid;
	size_t count;
	struct {
		uid_t uid;
		int listed; /* -1 if the database did not answer */
	} users[];
};

static LIST_HEAD(, member) members = LIST_HEAD_INITIALIZER(members);
static bool group_looked_up, group_exists;
static gid_t group_id;

static struct event *timer;
static void (*on_change)(void);
static struct lookup *running;
static unsigned patience_ms; /* until the next look at the running lookup */
static bool outdated;	     /* another must follow it at once */

/* Returns whether the database has a user in a group, or -1 for an error. */
static int
is_listed(uid_t uid, const struct group *group)
{
	struct passwd entry, *user;
	char text[16384];
	int count = GROUPS_MAX, found = -1;
	gid_t *groups;

	if (getpwuid_r(uid, &entry, text, sizeof(text), &user) != 0)
		return (-1);
	if (user == NULL)
		return (0);
	for (char **name = group->gr_mem; *name != NULL; name++)
		if (strcmp(*name, user->pw_name) == 0)
			return (1);
	/* Some directories list a user's groups, but not a group's users. */
	if ((groups = calloc(GROUPS_MAX, sizeof(*groups))) != NULL &&
	    getgrouplist(user->pw_name, user->pw_gid, groups, &count) != -1)
		for (found = 0; found == 0 && count > 0;)
			found = groups[--count] == group->gr_gid;
	free(groups);
	return (found);
}

static void *
look_up(void *arg)
{
	struct lookup *lookup = arg;
	struct group entry, *group = NULL;
	char *text = NULL;
	int error = ERANGE;

	for (size_t size = 4096; error == ERANGE && size <= ENTRY_BYTES_MAX;
	     size *= 4) {
		free(text);
		error = (text = malloc(size)) == NULL ?
		    ENOMEM :
		    getgrnam_r(lookup->name, &entry, text, size, &group);
	}
	lookup->answered = error == 0;
	lookup->exists = error == 0 && group != NULL;
	lookup->gid = lookup->exists ? group->gr_gid : 0;
	for (size_t i = 0; i < lookup->count; i++)
		lookup->users[i].listed =
		    lookup->exists ? is_listed(lookup->users[i].uid, group) : 0;
	free(text);
	atomic_store(&lookup->done, true);
	return (NULL);
}

static struct lookup *
lookup_new(size_t count)
{
	struct lookup *lookup =
	    calloc(1, sizeof(*lookup) + count * sizeof(lookup->users[0]));

	if (lookup != NULL)
		strlcpy(lookup->name, config.group, sizeof(lookup->name));
	return (lookup);
}

static struct member *
find(uid_t uid)
{
	struct member *member;

	LIST_FOREACH(member, &members, link)
		if (member->uid == uid)
			break;
	return (member);
}

/* Who was listed in one group says nothing about another. */
static void
set_group(bool exists, gid_t gid)
{
	struct member *member;

	if (exists && gid != group_id) {
		LIST_FOREACH(member, &members, link)
			member->state = MEMBERSHIP_UNLISTED;
		group_id = gid;
	}
	group_exists = exists;
	group_looked_up = true;
}

static bool
apply(const struct lookup *lookup)
{
	if (!lookup->answered || strcmp(lookup->name, config.group) != 0)
		return (false);
	set_group(lookup->exists, lookup->gid);
	for (size_t i = 0; i < lookup->count; i++) {
		struct member *member = find(lookup->users[i].uid);
		int listed = lookup->users[i].listed;

		if (listed == 1)
			member->state = MEMBERSHIP_LISTED;
		else if (listed == 0 && member->state == MEMBERSHIP_LISTED)
			member->state = MEMBERSHIP_LEFT;
	}
	return (true);
}

static void
wake_in(unsigned ms)
{
	struct timeval delay = { ms / 1000, (suseconds_t)(ms % 1000) * 1000 };

	if (timer != NULL)
		evtimer_add(timer, &delay);
}

static void
look_up_soon(void)
{
	outdated = true;
	if (running == NULL)
		wake_in(0);
}

/*
 * Stops following users who hold nothing, and returns how many others there
 * are. One who has left is followed still, so as to be let in on returning.
 */
static size_t
prune(void)
{
	struct member *member, *next;
	size_t count = 0;

	LIST_FOREACH_SAFE(member, &members, link, next) {
		member->followed = member->state == MEMBERSHIP_LEFT ||
		    user_find(member->uid) != NULL ||
		    (member->uid == 0 && user_find(USER_CONFINED_ROOT) != NULL);
		count += member->followed;
		if (!member->followed && member->state == MEMBERSHIP_UNLISTED) {
			LIST_REMOVE(member, link);
			free(member);
		}
	}
	return (count);
}

static bool
start_thread(struct lookup *lookup)
{
	sigset_t all, mask;
	pthread_t thread;
	bool started;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	started = pthread_create(&thread, NULL, look_up, lookup) == 0;
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (started)
		pthread_detach(thread);
	return (started);
}

static void
begin_lookup(void)
{
	size_t count = prune();
	const struct member *member;

	outdated = false;
	if (count == 0)
		return;
	if ((running = lookup_new(count)) != NULL)
		LIST_FOREACH(member, &members, link)
			if (member->followed)
				running->users[running->count++].uid =
				    member->uid;
	if (running != NULL && !start_thread(running)) {
		free(running);
		running = NULL;
	}
	patience_ms = 1;
	wake_in(running != NULL ? patience_ms : PERIOD_MS);
}

static void
on_timer(int fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	if (running == NULL) {
		begin_lookup();
	} else if (!atomic_load(&running->done)) {
		patience_ms += patience_ms < PERIOD_MS / 10 ? patience_ms : 0;
		wake_in(patience_ms);
	} else {
		if (apply(running))
			on_change();
		free(running);
		running = NULL;
		wake_in(outdated ? 0 : PERIOD_MS);
	}
}

int
membership_init(struct event_base *base, void (*changed)(void))
{
	on_change = changed;
	timer = evtimer_new(base, on_timer, NULL);
	return (timer == NULL ? -1 : 0);
}

/* A lookup that is under way is left to its thread. */
void
membership_fini(void)
{
	struct member *member, *next;

	LIST_FOREACH_SAFE(member, &members, link, next)
		free(member);
	LIST_INIT(&members);
	if (timer != NULL)
		event_free(timer);
	timer = NULL;
}

void
membership_configure(void)
{
	group_looked_up = false;
	if (!LIST_EMPTY(&members))
		look_up_soon();
}

bool
membership_group(gid_t *gid)
{
	if (!group_looked_up) {
		const struct group *group = getgrnam(config.group);

		set_group(group != NULL, group != NULL ? group->gr_gid : 0);
	}
	*gid = group_id;
	return (group_exists);
}

static struct member *
follow(uid_t uid)
{
	struct member *member = find(uid);

	if (member == NULL) {
		if ((member = calloc(1, sizeof(*member))) == NULL)
			return (NULL);
		member->uid = uid;
		LIST_INSERT_HEAD(&members, member, link);
	}
	if (!member->followed)
		look_up_soon();
	member->followed = true;
	return (member);
}

enum membership
membership_of(uid_t uid)
{
	const struct member *member = follow(uid);

	return (member != NULL ? member->state : MEMBERSHIP_UNLISTED);
}

void
membership_recall(uid_t uid, gid_t gid)
{
	struct member *member;
	struct lookup *lookup;
	gid_t configured;

	if (!membership_group(&configured) || gid != configured ||
	    (member = follow(uid)) == NULL ||
	    member->state != MEMBERSHIP_UNLISTED)
		return;
	member->state = MEMBERSHIP_LISTED;
	if ((lookup = lookup_new(1)) == NULL)
		return;
	lookup->users[lookup->count++].uid = uid;
	look_up(lookup);
	apply(lookup);
	free(lookup);
}
