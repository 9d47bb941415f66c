/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds sessions by id and by name, and says who may read or change each. */

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "access/access.h"
#include "proto/text.h"
#include "proto/value.h"
#include "session/registry.h"

#define NAME_MAX_BYTES 64

static uint64_t last_serial;
static RB_HEAD(id_tree, client_session) ids = RB_INITIALIZER(&ids);
static RB_HEAD(name_tree, client_session) names = RB_INITIALIZER(&names);

static int
compare_ids(const struct client_session *a, const struct client_session *b)
{
	return ((a->id > b->id) - (a->id < b->id));
}

/* Compares the name first, so that all sessions of one name are neighbours. */
static int
compare_names(const struct client_session *a, const struct client_session *b)
{
	int order = strcmp(a->name, b->name);

	if (order != 0)
		return (order);
	return ((a->user->uid > b->user->uid) - (a->user->uid < b->user->uid));
}

RB_PROTOTYPE(id_tree, client_session, by_id, compare_ids)
RB_GENERATE(id_tree, client_session, by_id, compare_ids)
RB_PROTOTYPE(name_tree, client_session, by_name, compare_names)
RB_GENERATE(name_tree, client_session, by_name, compare_names)

/*
 * Serials are the time of day in microseconds.  That makes them unique across
 * restarts with nothing stored, and keeps them below 2^53 until the year 2255.
 */
uint64_t
registry_serial(void)
{
	struct timespec now;
	uint64_t us;

	clock_gettime(CLOCK_REALTIME, &now);
	us = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
	last_serial = us > last_serial ? us : last_serial + 1;
	return (last_serial);
}

static struct client_session *
find_own(struct user *user, const char *name)
{
	struct client_session key = { .name = (char *)name, .user = user };

	return (RB_FIND(name_tree, &names, &key));
}

int
registry_check_spelling(const char *name, struct fault *fault)
{
	size_t len = 0, step;

	while (
	    name[len] != '/' && (step = proto_text_printable(name + len)) > 0)
		len += step;
	if (name[len] != '\0' || len > NAME_MAX_BYTES ||
	    strspn(name, "0123456789") == len)
		return (fail(fault, FAULT_PARAMS,
		    "\"%.80s\" cannot name a session; use 1 to %d bytes of "
		    "printable text, without \"/\" and not all digits",
		    name, NAME_MAX_BYTES));
	return (0);
}

int
registry_check_name(struct user *user, const char *name, struct fault *fault)
{
	if (registry_check_spelling(name, fault) == -1)
		return (-1);
	if (find_own(user, name) != NULL)
		return (fail(fault, FAULT_EXISTS,
		    "you already have a session named \"%s\"; delete it, or "
		    "choose another name",
		    name));
	return (0);
}

void
registry_add(struct client_session *cs, struct conn *conn)
{
	if (cs->id == 0)
		cs->id = registry_serial();
	if (cs->id > last_serial)
		last_serial = cs->id;
	RB_INSERT(id_tree, &ids, cs);
	if (cs->name != NULL)
		RB_INSERT(name_tree, &names, cs);
	else if (cs->parent == NULL)
		LIST_INSERT_HEAD(&conn->sessions, cs, link);
}

void
registry_remove(struct client_session *cs)
{
	RB_REMOVE(id_tree, &ids, cs);
	if (cs->name != NULL)
		RB_REMOVE(name_tree, &names, cs);
	else if (cs->parent == NULL)
		LIST_REMOVE(cs, link);
}

static struct client_session *
find_id(const struct conn *conn, int64_t id, struct fault *fault)
{
	struct client_session key = { .id = (uint64_t)id };
	struct client_session *cs = RB_FIND(id_tree, &ids, &key);

	if (cs == NULL || cs->parent != NULL)
		fault_set(fault, FAULT_NO_SESSION,
		    "there is no session %" PRId64 "; one without a name ends "
		    "with its connection",
		    id);
	else if (!registry_may_read(cs, conn))
		fault_set(fault, FAULT_DENIED,
		    "session %" PRId64 " is another user's; only root may use "
		    "it, or anyone read it if its owner makes it public",
		    id);
	else
		return (cs);
	return (NULL);
}

static bool
is_called(struct user *user, const char *name, size_t len)
{
	const char *own = user_name(user);

	return (strlen(own) == len && strncmp(own, name, len) == 0);
}

/* A private session and a missing one get the same answer. */
static struct client_session *
find_qualified(struct conn *conn, const char *text, struct fault *fault)
{
	size_t len = strcspn(text, "/");
	bool standing = strncmp(text, "system/", len + 1) == 0;
	struct user first = { .uid = 0 };
	struct client_session key = { .name = (char *)text + len + 1,
		.user = &first };

	for (struct client_session *cs = RB_NFIND(name_tree, &names, &key);
	     cs != NULL && strcmp(cs->name, key.name) == 0;
	     cs = RB_NEXT(name_tree, &names, cs))
		if (registry_may_read(cs, conn) &&
		    is_called(cs->user, text, len))
			return (cs);
	if (standing && !access_has(&conn->peer, RIGHT_CPUS))
		fault_set(fault, FAULT_NO_SESSION,
		    "there is no session \"%.140s\", or it is restricted to "
		    "group %s; \"pmcctl list\" shows those that you may read",
		    text, config.group);
	else if (standing || access_has(&conn->peer, RIGHT_ALL_USERS) ||
	    is_called(conn->user, text, len))
		fault_set(fault, FAULT_NO_SESSION,
		    "there is no session \"%.140s\"; \"pmcctl list\" shows them",
		    text);
	else
		fault_set(fault, FAULT_DENIED,
		    "\"%.140s\" is not a public session; only root may use "
		    "another user's, or anyone read it if its owner makes it "
		    "public",
		    text);
	return (NULL);
}

struct client_session *
registry_find(struct conn *conn, const json_t *session, struct fault *fault)
{
	const char *text = json_string_value(session);
	struct client_session *cs;
	uint64_t id;

	if (text == NULL)
		return (find_id(conn, json_integer_value(session), fault));
	if (proto_u64_parse(text, &id) == 0 && id <= INT64_MAX)
		return (find_id(conn, (int64_t)id, fault));
	if (strchr(text, '/') != NULL)
		return (find_qualified(conn, text, fault));
	if ((cs = find_own(conn->user, text)) == NULL)
		fault_set(fault, FAULT_NO_SESSION,
		    "you have no session named \"%.80s\"; \"pmcctl list\" shows "
		    "yours, and another user's is USER/NAME, if it is public or "
		    "you are root",
		    text);
	return (cs);
}

struct client_session *
registry_next(struct client_session *cs)
{
	return (
	    cs == NULL ? RB_MIN(id_tree, &ids) : RB_NEXT(id_tree, &ids, cs));
}

struct client_session *
registry_after(uint64_t id)
{
	struct client_session key = { .id = id + 1 };

	return (RB_NFIND(id_tree, &ids, &key));
}

bool
registry_may_change(const struct client_session *cs, const struct conn *conn)
{
	return (
	    cs->user == conn->user || access_has(&conn->peer, RIGHT_ALL_USERS));
}

/* A standing session that is not public is for those who could count it. */
bool
registry_may_read(const struct client_session *cs, const struct conn *conn)
{
	if (cs->parent != NULL)
		cs = cs->parent;
	return (cs->public || registry_may_change(cs, conn) ||
	    (cs->user->uid == USER_SYSTEM &&
		access_has(&conn->peer, RIGHT_CPUS)));
}
