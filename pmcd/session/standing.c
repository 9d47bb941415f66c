/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens and closes the sessions that pmcd.conf declares. */

#include <event2/event.h>
#include <stdlib.h>

#include "base/log.h"
#include "proto/json.h"
#include "rpc/read_time.h"
#include "session/cgroup_set.h"
#include "session/checkpoint.h"
#include "session/restore.h"
#include "session/standing.h"
#include "session/standing_parse.h"
#include "source/backend.h"

static const struct timeval retry = { 5, 0 };

struct standing {
	LIST_ENTRY(standing) link;
	json_t *params;
	char *key;		   /* the parameters as text */
	struct client_session *cs; /* NULL until it could be opened */
	struct event *timer;
	struct fault last_warning;
};

static LIST_HEAD(, standing) standings = LIST_HEAD_INITIALIZER(standings);

static const char *
name_of(const json_t *params)
{
	return (json_string_value(json_object_get(params, "name")));
}

static bool
is_on_cgroups(const json_t *params)
{
	return (json_object_get(json_object_get(params, "target"), "cgroup") !=
	    NULL);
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
		result = hardware && is_on_cgroups(params);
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

static int
open_standing(struct standing *s, struct fault *fault)
{
	static const struct peer root = { .root = true };
	struct session_spec spec = {
		.peer = &root, .user = user_hold(USER_SYSTEM), .key = s->key
	};

	if (spec.user == NULL)
		return (fail_memory(fault));
	if (spec_parse(&spec, s->params, fault) == 0)
		s->cs = restore_standing(&spec, fault);
	user_release(spec.user);
	spec_free(&spec);
	if (s->cs == NULL)
		return (-1);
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
		if (s->cs == NULL)
			return;
	restore_finish(true);
}

static void
update(struct standing *s)
{
	struct fault fault;

	read_time_refresh();
	if (s->cs != NULL && s->cs->set != NULL)
		cgroup_set_retry(s->cs->set);
	else if (s->cs == NULL && open_standing(s, &fault) == -1)
		warn_and_retry(s, &fault);
}

static void
on_timer(int fd, short what, void *arg)
{
	(void)fd, (void)what;
	update(arg);
	drop_unclaimed();
}

static void
free_standing(struct standing *s)
{
	LIST_REMOVE(s, link);
	if (s->timer != NULL)
		event_free(s->timer);
	json_decref(s->params);
	free(s->key);
	free(s);
}

static int
add(json_t *params, struct event_base *base, struct fault *fault)
{
	struct standing *s = calloc(1, sizeof(*s));

	if (s == NULL)
		return (fail_memory(fault));
	LIST_INSERT_HEAD(&standings, s, link);
	s->params = json_incref(params);
	s->key = proto_json_dump(params, JSON_SORT_KEYS);
	s->timer = evtimer_new(base, on_timer, s);
	if (s->key == NULL || s->timer == NULL) {
		free_standing(s);
		return (fail_memory(fault));
	}
	update(s);
	return (0);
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
