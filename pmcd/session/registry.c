/* SPDX-License-Identifier: BSD-2-Clause */

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "base/log.h"
#include "os/machine.h"
#include "source/tracker.h"
#include "proto/text.h"
#include "proto/value.h"
#include "access/access.h"
#include "session/attach.h"
#include "session/errand.h"
#include "session/persist.h"
#include "session/registry.h"
#include "session/sample_stream.h"
#include "session/subscribe.h"

#define NAME_MAX_BYTES 64

static uint64_t last_serial;
static bool shutting_down;
static RB_HEAD(id_tree, client_session) ids = RB_INITIALIZER(&ids);
static RB_HEAD(name_tree, client_session) names = RB_INITIALIZER(&names);

static int
compare_ids(const struct client_session *a, const struct client_session *b)
{
	return ((a->id > b->id) - (a->id < b->id));
}

/* By name first, so that all users' sessions of one name are neighbours. */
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
 * The time of day in microseconds: unique across restarts with nothing stored,
 * and below 2^53 until the year 2255.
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
find_own(const struct conn *conn, const char *name)
{
	struct client_session key = { .name = (char *)name,
		.user = conn->user };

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
registry_check_name(
    const struct conn *conn, const char *name, struct fault *fault)
{
	if (registry_check_spelling(name, fault) == -1)
		return (-1);
	if (find_own(conn, name) != NULL)
		return (fail(fault, FAULT_EXISTS,
		    "you already have a session named \"%s\"; delete it, or "
		    "choose another name",
		    name));
	return (0);
}

static uint64_t
public_rows(const struct client_session *entry)
{
	return (
	    entry->public ? entry->session->nrows + entry->metrics.count : 0);
}

void
registry_add(struct client_session *entry, struct conn *conn,
    const struct errand *errand)
{
	entry->id =
	    errand != NULL && errand->id != 0 ? errand->id : registry_serial();
	if (entry->id > last_serial)
		last_serial = entry->id;
	entry->parent = errand != NULL ? errand->parent : NULL;
	entry->read_at = machine_now();
	TAILQ_INIT(&entry->members);
	entry->opener = (struct peer){ .uid = conn->peer.uid,
		.gid = conn->peer.gid,
		.capabilities = conn->peer.capabilities,
		.user_namespace = conn->peer.user_namespace };
	entry->session->owner = entry;
	entry->user->holders++;
	entry->user->used[QUOTA_SESSIONS] += entry->parent == NULL;
	entry->user->used[QUOTA_EVENTS] += entry->session->nrows;
	entry->user->used[QUOTA_PUBLIC] += public_rows(entry);
	RB_INSERT(id_tree, &ids, entry);
	if (entry->name != NULL)
		RB_INSERT(name_tree, &names, entry);
	else if (entry->parent != NULL)
		TAILQ_INSERT_TAIL(&entry->parent->members, entry, sibling);
	else
		LIST_INSERT_HEAD(&conn->sessions, entry, link);
	log_debug("uid %u opened session %" PRIu64 " on %s",
	    (unsigned)entry->user->uid, entry->id, entry->target);
}

static void
close_one(struct client_session *entry)
{
	persist_end(entry, shutting_down);
	RB_REMOVE(id_tree, &ids, entry);
	if (entry->name != NULL)
		RB_REMOVE(name_tree, &names, entry);
	else if (entry->parent != NULL)
		TAILQ_REMOVE(&entry->parent->members, entry, sibling);
	else
		LIST_REMOVE(entry, link);
	entry->user->used[QUOTA_SESSIONS] -= entry->parent == NULL;
	entry->user->used[QUOTA_EVENTS] -= entry->session->nrows;
	entry->user->used[QUOTA_PUBLIC] -= public_rows(entry);
	attach_close(entry);
	user_release(entry->user);
	stream_free(entry->stream);
	metric_list_free(&entry->metrics);
	free(entry->served);
	free(entry->target);
	free(entry->cgroup);
	free(entry->name);
	free(entry);
}

void
registry_close(struct client_session *entry)
{
	struct client_session *member, *next;

	if (entry->stream != NULL && !entry->stream->conn->deaf)
		stream_flush(entry->stream);
	subscription_end_all(entry, shutting_down);
	TAILQ_FOREACH_SAFE(member, &entry->members, sibling, next)
		close_one(member);
	close_one(entry);
}

void
registry_close_all(void)
{
	struct client_session *entry;

	shutting_down = true;
	turn_refresh();
	while ((entry = registry_next(NULL)) != NULL)
		registry_close(entry->parent != NULL ? entry->parent : entry);
}

static struct client_session *
find_id(const struct conn *conn, int64_t id, struct fault *fault)
{
	struct client_session key = { .id = (uint64_t)id };
	struct client_session *entry = RB_FIND(id_tree, &ids, &key);

	if (entry == NULL || entry->parent != NULL)
		fault_set(fault, FAULT_NO_SESSION,
		    "there is no session %" PRId64 "; one without a name ends "
		    "with its connection",
		    id);
	else if (!entry_shows(entry, conn))
		fault_set(fault, FAULT_DENIED,
		    "session %" PRId64 " is another user's; only root may use "
		    "it, or anyone read it if its owner makes it public",
		    id);
	else
		return (entry);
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
	struct user first = { .uid = 0 };
	struct client_session key = { .name = (char *)text + len + 1,
		.user = &first };

	for (struct client_session *entry = RB_NFIND(name_tree, &names, &key);
	     entry != NULL && strcmp(entry->name, key.name) == 0;
	     entry = RB_NEXT(name_tree, &names, entry))
		if (entry_shows(entry, conn) &&
		    is_called(entry->user, text, len))
			return (entry);
	if (access_has(&conn->peer, RIGHT_ALL_USERS) ||
	    is_called(conn->user, text, len) ||
	    strncmp(text, "system/", len + 1) == 0)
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
	struct client_session *entry;
	uint64_t id;

	if (text == NULL)
		return (find_id(conn, json_integer_value(session), fault));
	if (proto_u64_parse(text, &id) == 0 && id <= INT64_MAX)
		return (find_id(conn, (int64_t)id, fault));
	if (strchr(text, '/') != NULL)
		return (find_qualified(conn, text, fault));
	if ((entry = find_own(conn, text)) == NULL)
		fault_set(fault, FAULT_NO_SESSION,
		    "you have no session named \"%.80s\"; \"pmcctl list\" shows "
		    "yours, and another user's is USER/NAME, if it is public or "
		    "you are root",
		    text);
	return (entry);
}

struct client_session *
registry_next(struct client_session *entry)
{
	return (entry == NULL ? RB_MIN(id_tree, &ids) :
				RB_NEXT(id_tree, &ids, entry));
}

struct client_session *
registry_after(uint64_t id)
{
	struct client_session key = { .id = id + 1 };

	return (RB_NFIND(id_tree, &ids, &key));
}

bool
entry_obeys(const struct client_session *entry, const struct conn *conn)
{
	return (entry->user == conn->user ||
	    access_has(&conn->peer, RIGHT_ALL_USERS));
}

bool
entry_shows(const struct client_session *entry, const struct conn *conn)
{
	return (
	    entry->public || entry->parent != NULL || entry_obeys(entry, conn));
}

struct session *
entry_session(struct client_session *entry)
{
	const struct tasks *tasks = entry->session->target.tasks;

	if (tasks != NULL) {
		/* The watch may miss an exec, as just after hotplug. */
		bool unnoticed = session_counts_unnoticed(entry->session);
		const struct tracker_status *status =
		    tracker_status(tasks->tracker);

		session_notice(entry->session,
		    status->exec_at == 0 && unnoticed ? entry->session->clock :
							status->exec_at,
		    status->ended_at);
	}
	return (entry->session);
}
