/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Opens and closes the sessions that pmcd.conf declares, and keeps a member for
 * each cgroup that matches a pattern.
 */

#include <event2/event.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "os/cgroup.h"
#include "os/machine.h"
#include "proto/json.h"
#include "rpc/read_time.h"
#include "session/checkpoint.h"
#include "session/persist.h"
#include "session/restore.h"
#include "session/standing.h"
#include "session/standing_parse.h"
#include "source/backend.h"

/*
 * Opening many cgroups is broken off after this long, so that clients are
 * served.
 */
#define OPENING_NS NS_PER_MS

/* In a burst of changes, cgroups are listed at most this often. */
#define SETTLE_NS (20 * NS_PER_MS)

static const struct timeval at_once = { 0, 0 };
static const struct timeval settle = { 0, SETTLE_NS / 1000 };
static const struct timeval retry = { 5, 0 };

struct standing {
	LIST_ENTRY(standing) link;
	json_t *params;
	char *key;		   /* the parameters as text */
	char *member_key;	   /* of the member of a plain path */
	const char *pattern;	   /* of cgroups, or NULL */
	struct client_session *cs; /* NULL until it could be opened */
	struct event *timer, *changed;
	uint64_t updated_at;
	bool complete; /* it has had a member for every match */
	bool busy;     /* it has more to open at once */
	struct fault last_warning;
};

static LIST_HEAD(, standing) standings = LIST_HEAD_INITIALIZER(standings);

static const char *
name_of(const json_t *params)
{
	return (json_string_value(json_object_get(params, "name")));
}

static const char *
pattern_of(const json_t *params)
{
	return (json_string_value(
	    json_object_get(json_object_get(params, "target"), "cgroup")));
}

/* Returns 1 if a declaration has hardware events on cgroups. */
static int
check_one(
    const char *text, const char *place, json_t *names, struct fault *fault)
{
	json_t *params = standing_parse(text, fault);
	bool hardware;
	int result = -1;

	if (params == NULL)
		return (-1);
	if (json_object_get(names, name_of(params)) != NULL)
		fault_set(fault, FAULT_EXISTS,
		    "there is already a session named \"%s\"; choose another name",
		    name_of(params));
	else if (standing_parse_check(params, place, &hardware, fault) == 0)
		result = hardware && pattern_of(params) != NULL;
	json_object_set_new(names, name_of(params), json_true());
	json_decref(params);
	return (result);
}

int
standing_check(const struct config *conf)
{
	json_t *names = json_object();
	struct fault fault;
	int result = 0;

	for (const struct declared *d = conf->sessions;
	     d < conf->sessions + conf->nsessions; d++) {
		const char *place = conf->text + d->place;

		if (check_one(conf->text + d->offset, place, names, &fault) !=
		    -1)
			continue;
		log_error("%s: %s", place, fault.message);
		result = -1;
	}
	json_decref(names);
	return (result);
}

void
standing_prepare_backend(void)
{
	struct fault ignored;
	bool needed = false;

	for (unsigned i = 0; i < config.nsessions; i++)
		needed |= check_one(config.text + config.sessions[i].offset,
			      NULL, NULL, &ignored) == 1;
	backend_need_perf(needed);
}

static void
warn_and_retry(struct standing *s, const struct fault *fault)
{
	if (strcmp(s->last_warning.message, fault->message) != 0)
		log_warn("session system/%s: %s; trying again every %d s",
		    name_of(s->params), fault->message, (int)retry.tv_sec);
	s->last_warning = *fault;
	evtimer_add(s->timer, &retry);
}

/* Opens the declared session, or with a match one member of its cgroup set. */
static struct client_session *
create(const struct standing *s, const struct cgroup_match *match,
    const char *key, const char *saved_as, struct fault *fault)
{
	static const struct peer root = { .root = true };
	struct session_spec spec = { .peer = &root,
		.user = user_hold(USER_SYSTEM) };
	struct client_session *cs = NULL;

	if (spec.user == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	if (spec_parse(&spec, s->params, fault) == 0) {
		spec.detached = s->pattern != NULL && match == NULL;
		if (match != NULL) {
			spec.name = NULL;
			spec.public = false;
			spec.parent = s->cs;
			spec.target.cgroup = match->path;
		}
		cs = restore_standing(&spec, key, saved_as, fault);
	}
	user_release(spec.user);
	spec_free(&spec);
	return (cs);
}

/* A path without wildcards has one member, which outlasts each cgroup there. */
static bool
is_plain_path(const struct standing *s)
{
	return (strpbrk(s->pattern, "*?[") == NULL);
}

/*
 * A cgroup that is made while the set is running, or while pmcd is down, may
 * have run before it was noticed.
 */
static struct client_session *
create_member(struct standing *s, const struct cgroup_match *match,
    const char *key, struct fault *fault)
{
	const char *saved_as = key;
	struct client_session *member;
	bool late;

	if (is_plain_path(s)) {
		key = s->member_key;
		if (restore_has_standing(key))
			saved_as = key;
	}
	late = (s->complete || s->cs->gap_ns > 0) &&
	    !restore_has_standing(saved_as);
	member = create(s, match, key, saved_as, fault);
	if (member != NULL && late &&
	    !cgroup_is_unused(member->session->target.cgroup)) {
		session_mark_gap(member->session,
		    "its cgroup was in use before pmcd could count it");
		persist_checkpoint(member);
	}
	return (member);
}

static int
open_member(struct standing *s, const struct cgroup_match *match,
    struct client_session *before, struct fault *fault)
{
	struct client_session *member;
	char *key;

	if (asprintf(&key, "%s %" PRIu64, s->key, match->id) == -1)
		return (fail_memory(fault));
	member = create_member(s, match, key, fault);
	free(key);
	if (member == NULL)
		return (-1);
	member->cgroup_id = match->id;
	if (before != NULL) {
		TAILQ_REMOVE(&s->cs->members, member, sibling);
		TAILQ_INSERT_BEFORE(before, member, sibling);
	}
	return (0);
}

/* Both lists are in the order of their paths. */
static void
merge_members(
    struct standing *s, const struct cgroup_match *match, size_t count)
{
	const struct cgroup_match *end = count > 0 ? match + count : match;
	struct client_session *member = TAILQ_FIRST(&s->cs->members);
	uint64_t deadline = machine_now() + OPENING_NS;
	struct fault fault;

	while ((member != NULL || match != end) && !s->busy) {
		int order = member == NULL ? 1 :
		    match == end	   ? -1 :
					     strcmp(member->cgroup, match->path);
		struct client_session *next =
		    member != NULL ? TAILQ_NEXT(member, sibling) : NULL;

		if (order == 0 && member->cgroup_id == match->id) {
			member = next;
			match++;
			continue;
		}
		if (order <= 0) {
			session_destroy(member);
			member = next;
		} else if (open_member(s, match++, member, &fault) == 0) {
			s->busy = machine_now() > deadline;
		} else if (fault.kind != FAULT_NO_TARGET) {
			warn_and_retry(s, &fault);
		}
	}
}

/* Spells the path as a match would, in case there is none yet. */
static void
open_plain_path(struct standing *s, const struct cgroup_match *found)
{
	char path[PATH_MAX] = "";
	struct cgroup_match absent = { .path = path };
	struct fault fault;
	size_t len = 0;

	for (const char *p = s->pattern; *p != '\0'; p++)
		if (*p != '/' || (len > 0 && p[1] != '/' && p[1] != '\0'))
			path[len++] = *p;
	if (open_member(s, found != NULL ? found : &absent, NULL, &fault) == -1)
		warn_and_retry(s, &fault);
}

static void
follow_cgroups(struct standing *s)
{
	struct cgroup_matches matches;
	struct fault fault;

	if (cgroup_find(
		s->pattern, event_get_fd(s->changed), &matches, &fault) == -1) {
		warn_and_retry(s, &fault);
		return;
	}
	if (!is_plain_path(s))
		merge_members(s, matches.list, matches.count);
	else if (TAILQ_EMPTY(&s->cs->members))
		open_plain_path(s, matches.count > 0 ? matches.list : NULL);
	s->complete |= !s->busy;
	cgroup_matches_free(&matches);
}

static int
open_standing(struct standing *s, struct fault *fault)
{
	if ((s->cs = create(s, NULL, s->key, s->key, fault)) == NULL)
		return (-1);
	s->cs->cgroup_set = s->pattern != NULL;
	checkpoint_schedule();
	return (0);
}

/*
 * A saved session is obsolete if it is still unclaimed when every declared
 * session has been opened.
 */
static void
drop_unclaimed(void)
{
	const struct standing *s;

	LIST_FOREACH(s, &standings, link)
		/* NOLINTNEXTLINE(*.Malloc): it cannot follow LIST_REMOVE */
		if (s->busy || s->cs == NULL)
			return;
	restore_finish(true);
}

static void
update(struct standing *s)
{
	struct fault fault;

	s->busy = false;
	s->updated_at = machine_now();
	read_time_refresh();
	if (s->cs == NULL && open_standing(s, &fault) == -1)
		warn_and_retry(s, &fault);
	else if (s->pattern != NULL)
		follow_cgroups(s);
	if (s->busy)
		evtimer_add(s->timer, &at_once);
}

static void
on_timer(int fd, short what, void *arg)
{
	struct standing *s = arg;

	(void)fd, (void)what;
	if (s->changed != NULL)
		event_add(s->changed, NULL);
	update(s);
	drop_unclaimed();
}

static void
on_change(int fd, short what, void *arg)
{
	struct standing *s = arg;

	(void)fd, (void)what;
	evtimer_add(s->timer,
	    s->busy || machine_now() - s->updated_at > SETTLE_NS ? &at_once :
								   &settle);
}

static void
free_standing(struct standing *s)
{
	LIST_REMOVE(s, link);
	if (s->timer != NULL)
		event_free(s->timer);
	if (s->changed != NULL) {
		int fd = event_get_fd(s->changed);

		event_free(s->changed);
		close(fd);
	}
	json_decref(s->params);
	free(s->key);
	free(s->member_key);
	free(s);
}

static int
watch_cgroups(struct standing *s, struct event_base *base, struct fault *fault)
{
	int fd = cgroup_notifier(fault);

	if (fd == -1)
		return (-1);
	if ((s->changed = event_new(base, fd, EV_READ, on_change, s)) == NULL)
		close(fd);
	return (s->changed == NULL || event_add(s->changed, NULL) == -1 ?
		fail_memory(fault) :
		0);
}

static int
add(json_t *params, struct event_base *base, struct fault *fault)
{
	struct standing *s = calloc(1, sizeof(*s));

	if (s == NULL)
		return (fail_memory(fault));
	LIST_INSERT_HEAD(&standings, s, link);
	s->params = json_incref(params);
	s->pattern = pattern_of(params);
	s->key = proto_json_dump(params, JSON_SORT_KEYS);
	s->timer = evtimer_new(base, on_timer, s);
	if (s->key != NULL && asprintf(&s->member_key, "%s 0", s->key) == -1)
		s->member_key = NULL;
	if (s->member_key == NULL || s->timer == NULL) {
		(void)fail_memory(fault);
	} else if (s->pattern == NULL || watch_cgroups(s, base, fault) == 0) {
		update(s);
		return (0);
	}
	free_standing(s);
	return (-1);
}

void
standing_apply(struct event_base *base)
{
	json_t *wanted = json_object(), *params;
	struct standing *s, *next;
	struct fault fault;
	const char *name;

	for (unsigned i = 0; i < config.nsessions; i++) {
		params = standing_parse(
		    config.text + config.sessions[i].offset, &fault);
		if (json_object_set_new(wanted, name_of(params), params) == 0)
			continue;
		log_error(
		    "out of memory; the standing sessions stay as they are");
		json_decref(wanted);
		return;
	}
	LIST_FOREACH_SAFE(s, &standings, link, next) {
		if (json_equal(json_object_get(wanted, name_of(s->params)),
			s->params)) {
			json_object_del(wanted, name_of(s->params));
			update(s); /* in case it is waiting to try again */
			continue;
		}
		if (s->cs != NULL)
			session_destroy(s->cs);
		free_standing(s);
	}
	json_object_foreach(wanted, name, params)
		if (add(params, base, &fault) == -1)
			log_error("session system/%s: %s", name, fault.message);
	json_decref(wanted);
	drop_unclaimed();
}

void
standing_fini(void)
{
	struct standing *s, *next;

	LIST_FOREACH_SAFE(s, &standings, link, next)
		free_standing(s);
	restore_finish(false);
}
