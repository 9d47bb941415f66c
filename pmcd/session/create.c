/* SPDX-License-Identifier: BSD-2-Clause */

/* Creates and destroys client sessions, and charges their owners for them. */

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "access/access.h"
#include "base/log.h"
#include "os/machine.h"
#include "rpc/read_time.h"
#include "session/cgroup_set.h"
#include "session/create.h"
#include "session/focus.h"
#include "session/persist.h"
#include "session/sample_stream.h"
#include "session/subscribe.h"
#include "session/update.h"
#include "source/backend.h"

static bool shutting_down;

static int
check_quotas(const struct session_spec *spec, struct fault *fault)
{
	const struct metric_list *metrics =
	    spec->parent != NULL ? &spec->parent->metrics : &spec->metrics;

	if (quota_check(spec->user, QUOTA_SESSIONS, spec->parent == NULL,
		fault) == -1 ||
	    (spec->name != NULL &&
		registry_check_name(spec->user, spec->name, fault) == -1))
		return (-1);
	if (!spec->public)
		return (0);
	return (quota_check(spec->user, QUOTA_PUBLIC,
	    spec->events.count + metrics->count, fault));
}

/*
 * Only opening an event shows whether it can be counted.  One that cannot takes
 * nothing from those that can, but its row needs memory, which has a limit too.
 */
static int
check_event_quotas(struct client_session *cs, struct fault *fault)
{
	const struct session *session = cs->session;

	/* A restored session that only keeps its totals is never refused. */
	if (session->target.detached) {
		cs->unsupported = session->nrows;
		return (0);
	}
	for (unsigned r = 0; r < session->nrows; r++)
		cs->unsupported += session->rows[r].unsupported != NULL;
	if (cs->unsupported > 0 &&
	    quota_check(cs->user, QUOTA_UNSUPPORTED, cs->unsupported, fault) ==
		-1)
		return (-1);
	return (quota_check(
	    cs->user, QUOTA_EVENTS, session->nrows - cs->unsupported, fault));
}

/* Takes quota_charge() or quota_refund(). */
static void
account(const struct client_session *cs,
    void (*change)(struct user *, enum quota, uint64_t))
{
	unsigned nrows = cs->session->nrows;

	change(cs->user, QUOTA_SESSIONS, cs->parent == NULL);
	change(cs->user, QUOTA_EVENTS, nrows - cs->unsupported);
	change(cs->user, QUOTA_UNSUPPORTED, cs->unsupported);
	change(
	    cs->user, QUOTA_PUBLIC, cs->public ? nrows + cs->metrics.count : 0);
}

void
session_create_abandon(struct client_session *cs)
{
	attach_close(cs);
	stream_free(cs->stream);
	if (cs->set != NULL)
		cgroup_set_close(cs->set, shutting_down);
	if (cs->parent == NULL)
		metric_list_free(&cs->metrics);
	free(cs->public_reading);
	recent_free(&cs->recent);
	free(cs->target);
	free(cs->name);
	free(cs);
}

static int
fill_in(
    struct client_session *cs, struct session_spec *spec, struct fault *fault)
{
	const struct peer *peer = spec->peer;

	*cs = (struct client_session){ .id = spec->id,
		.user = spec->user,
		.opener = access_opener(peer, spec->needs_group),
		.public = spec->public,
		.per_cpu = spec->per_cpu,
		.read_at = machine_now(),
		.parent = spec->parent };
	if ((cs->target = strdup(spec->target.json)) == NULL ||
	    (spec->name != NULL && (cs->name = strdup(spec->name)) == NULL))
		return (fail_memory(fault));
	if (spec->events.sampling &&
	    (cs->stream = stream_new(spec, fault)) == NULL)
		return (-1);
	return (0);
}

struct client_session *
session_create_begin(struct session_spec *spec, const struct saved_tasks *saved,
    struct fault *fault)
{
	struct client_session *cs;

	assert(
	    spec->conn != NULL || spec->name != NULL || spec->parent != NULL);
	if (check_quotas(spec, fault) == -1)
		return (NULL);
	if ((cs = malloc(sizeof(*cs))) == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	if (fill_in(cs, spec, fault) == 0 &&
	    attach_begin(cs, spec, saved, fault) == 0)
		return (cs);
	session_create_abandon(cs);
	return (NULL);
}

/*
 * Logs the events of a standing session that the kernel has turned down, once
 * for all of its cgroups.  The check of pmcd.conf has logged the unknown ones.
 */
static void
log_unsupported(struct client_session *cs, const struct session_spec *spec)
{
	struct client_session *named = cs->parent != NULL ? cs->parent : cs;
	const struct row *rows = cs->session->rows;

	if (cs->set != NULL || named->rows_logged)
		return;
	named->rows_logged = true;
	for (unsigned r = 0; r < cs->session->nrows; r++)
		if (rows[r].unsupported != NULL &&
		    spec->events.specs[r].unsupported == NULL)
			log_warn(
			    "session system/%s: %s is unsupported here: %s",
			    named->name, rows[r].name, rows[r].unsupported);
}

/* The quotas are checked again, as other sessions may have been created. */
int
session_create_step(
    struct client_session *cs, struct session_spec *spec, struct fault *fault)
{
	int more = -1;

	if (cs->attach == NULL ||
	    backend_make_way(&spec->events, false, fault) == 0)
		more = attach_step(cs, fault);
	if (more == 1)
		return (1);
	if (more == -1 || check_quotas(spec, fault) == -1 ||
	    check_event_quotas(cs, fault) == -1 ||
	    (cs->stream != NULL &&
		stream_check_rows(cs->session, fault) == -1) ||
	    (target_is_set(&spec->target) &&
		cgroup_set_open(cs, spec, fault) == -1)) {
		session_create_abandon(cs);
		return (-1);
	}
	cs->session->owner = cs;
	cs->metrics = cs->parent != NULL ? cs->parent->metrics : spec->metrics;
	spec->metrics = (struct metric_list){ 0 };
	cs->user->holders++;
	account(cs, quota_charge);
	registry_add(cs, spec->conn);
	if (cs->stream != NULL)
		stream_start(cs->stream, cs->id, &cs->session->target);
	if (cs->user->uid == USER_SYSTEM)
		log_unsupported(cs, spec);
	log_debug("uid %u opened session %" PRIu64 " on %s, with %u events",
	    (unsigned)cs->user->uid, cs->id, cs->target, cs->session->nrows);
	return (0);
}

struct client_session *
session_create(struct session_spec *spec, const struct saved_tasks *saved,
    struct fault *fault)
{
	struct client_session *cs = session_create_begin(spec, saved, fault);
	int more = cs != NULL ? 1 : -1;

	while (more == 1)
		more = session_create_step(cs, spec, fault);
	if (more == -1)
		return (NULL);
	session_end_prefetch(cs->session);
	return (cs);
}

static void
revoke_one(struct client_session *cs, const char *reason)
{
	if (session_update(cs)->ended_at != 0)
		return;
	attach_release(cs);
	session_abandon(cs->session, reason, read_time_now());
	if (cs->stream != NULL)
		sampler_clear(&cs->stream->sampler);
	persist_checkpoint(cs);
}

void
session_revoke(struct client_session *cs, const char *reason)
{
	struct client_session *member = NULL;

	while ((member = cgroup_member_next_session(cs, member)) != NULL)
		revoke_one(member, reason);
	revoke_one(cs, reason);
}

static void
destroy_one(struct client_session *cs)
{
	struct user *user = cs->user;

	log_debug("closing session %" PRIu64, cs->id);
	focus_end(cs);
	update_end(cs, shutting_down);
	registry_remove(cs);
	if (cs->member != NULL)
		cs->member->cs = NULL;
	account(cs, quota_refund);
	session_create_abandon(cs);
	user_release(user);
}

/* A rest is saved from the counts of the other members, so none has gone yet.
 */
static void
destroy_members(struct client_session *cs)
{
	struct client_session *member = NULL, *next;

	while ((member = cgroup_member_next_session(cs, member)) != NULL)
		update_end(member, shutting_down);
	for (member = cgroup_member_next_session(cs, NULL); member != NULL;
	     member = next) {
		next = cgroup_member_next_session(cs, member);
		destroy_one(member);
	}
}

void
session_destroy(struct client_session *cs)
{
	if (cs->stream != NULL && !cs->stream->conn->hung_up)
		stream_flush(cs->stream);
	subscription_end_all(cs, shutting_down);
	destroy_members(cs);
	destroy_one(cs);
}

void
session_disconnect(struct conn *conn)
{
	struct client_session *cs, *next;

	subscription_drop_all(conn);
	LIST_FOREACH_SAFE(cs, &conn->sessions, link, next)
		session_destroy(cs);
}

void
session_destroy_all(void)
{
	struct client_session *cs;

	shutting_down = true;
	read_time_refresh();
	while ((cs = registry_next(NULL)) != NULL)
		session_destroy(cs->parent != NULL ? cs->parent : cs);
}
