/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Adds a member to a cgroup set for each new match, and drops those whose
 * cgroups have been gone for some time.  In between, a member's own session
 * follows its path through the lives of the cgroup.
 */

#include <sys/param.h>
#include <sys/stat.h>

#include <event2/event.h>
#include <stdlib.h>

#include "base/log.h"
#include "os/cgroup.h"
#include "os/cgroup_search.h"
#include "os/machine.h"
#include "proto/value.h"
#include "rpc/read_time.h"
#include "session/cgroup_open.h"
#include "session/cgroup_rest.h"
#include "session/cgroup_set.h"
#include "session/persist.h"
#include "session/restore.h"
#include "session/update.h"

#define MATCHES_MAX 8192
#define REMOVED_MAX 1000

#define STEP_NS NS_PER_MS
#define RETRY_S 5

/* Searches are this far apart, and take at most this share of the time. */
#define SEARCH_PAUSE_NS (20 * NS_PER_MS)
#define SEARCH_SHARE 20

static LIST_HEAD(, cgroup_set) sets = LIST_HEAD_INITIALIZER(sets);
static struct event_base *loop;

static bool
is_detached(const struct cgroup_set *set)
{
	return (set->cs->session->target.detached);
}

/* Returns when the first removed member is to go, or UINT64_MAX. */
static uint64_t
expiry(const struct cgroup_set *set)
{
	if (TAILQ_EMPTY(&set->removed) || is_detached(set))
		return (UINT64_MAX);
	if (set->nremoved > REMOVED_MAX)
		return (0);
	if (set->cs->name == NULL)
		return (UINT64_MAX);
	return (TAILQ_FIRST(&set->removed)->removed_at +
	    config.cgroup_linger * NS_PER_S);
}

/*
 * When too many linger, those that nobody has read go first, as all that they
 * counted passes to the rest.  One that some reader has had must wait for the
 * others: Prometheus, for one, needs two scrapes of a new row.
 */
static struct cgroup_member *
next_to_go(const struct cgroup_set *set)
{
	struct cgroup_member *m;

	if (set->nremoved > REMOVED_MAX && set->cs->name != NULL)
		TAILQ_FOREACH(m, &set->removed, removed_link)
			if (!m->shown)
				return (m);
	return (TAILQ_FIRST(&set->removed));
}

static void
schedule(struct cgroup_set *set)
{
	uint64_t due = TAILQ_EMPTY(&set->pending) ? expiry(set) : 0, us;

	if (set->outdated)
		due = MIN(due, set->search_at);
	if (set->retry_at != 0)
		due = MIN(due, set->retry_at);
	if (due == UINT64_MAX) {
		evtimer_del(set->timer);
		return;
	}
	us = howmany(due - MIN(due, machine_now()), 1000);
	evtimer_add(set->timer,
	    (&(struct timeval){
		(time_t)(us / 1000000), (suseconds_t)(us % 1000000) }));
}

static void
set_pending(struct cgroup_set *set, struct cgroup_member *m, bool pending)
{
	if (pending && !m->pending)
		TAILQ_INSERT_TAIL(&set->pending, m, pending_link);
	else if (!pending && m->pending)
		TAILQ_REMOVE(&set->pending, m, pending_link);
	m->pending = pending;
}

static void
set_removed(struct cgroup_set *set, struct cgroup_member *m, bool removed)
{
	if (removed == (m->removed_at != 0))
		return;
	m->removed_at = removed ? machine_now() : 0;
	if (m->kind == MEMBER_MATCH && removed) {
		TAILQ_INSERT_TAIL(&set->removed, m, removed_link);
		set->nremoved++;
	} else if (m->kind == MEMBER_MATCH) {
		TAILQ_REMOVE(&set->removed, m, removed_link);
		set->nremoved--;
	}
}

/* A member's clock runs only while its cgroup exists. */
static void
note_presence(struct cgroup_set *set, struct cgroup_member *m)
{
	const struct cgroup *cgroup = m->cs->session->target.cgroup;
	bool removed = cgroup != NULL && cgroup_status(cgroup).fd == -1;

	session_pause_clock(m->cs->session, removed, machine_now());
	set_removed(set, m, removed);
}

/*
 * The counters of a cgroup that is back have been opened again already.  This
 * can come in the middle of a reading, so an excess is dropped in a later step.
 */
static void
follow_path(struct cgroup_set *set, struct cgroup_member *m)
{
	bool was_removed = m->removed_at != 0;
	struct fault ignored;

	note_presence(set, m);
	if (was_removed && m->removed_at == 0 && m->kind == MEMBER_MATCH &&
	    quota_check_root_reserve(set->cs->user, &ignored) == -1) {
		m->excess = true;
		set_pending(set, m, true);
	}
	schedule(set);
}

static void
on_cgroup_change(struct cgroup *cgroup)
{
	struct cgroup_set *set;

	LIST_FOREACH(set, &sets, link)
		for (struct cgroup_member *m = cgroup_member_next(set, NULL);
		     m != NULL; m = cgroup_member_next(set, m))
			if (m->cs != NULL &&
			    m->cs->session->target.cgroup == cgroup)
				follow_path(set, m);
}

static void
drop(struct cgroup_set *set, struct cgroup_member *m)
{
	if (m->cs != NULL) {
		cgroup_rest_leave(set, m);
		session_destroy(m->cs);
		cgroup_member_changed(set, m);
	}
	set_pending(set, m, false);
	set_removed(set, m, false);
	restore_release(m->saved, true);
	cgroup_member_free(set, m);
}

/* Only the first failure of each kind is logged, until all is well again. */
static void
note_failure(struct cgroup_set *set, const struct fault *fault)
{
	if (set->cs->name != NULL &&
	    (!set->logged || fault->kind != set->fault.kind))
		log_warn("session %s/%s: %s; trying again every %d s",
		    user_name(set->cs->user), set->cs->name, fault->message,
		    RETRY_S);
	set->logged = true;
	set->fault = *fault;
	if (set->retry_at == 0)
		set->retry_at = machine_now() + RETRY_S * NS_PER_S;
}

static int
add_match(void *arg, const char *path, uint64_t inode, struct fault *fault)
{
	const char *slash = strrchr(path, '/');
	struct cgroup_set *set = arg;
	struct cgroup_member *m;

	if (strcmp(slash != NULL ? slash + 1 : path, CGROUP_REST) == 0)
		return (0);
	if ((m = cgroup_member_get(set, MEMBER_MATCH, path)) == NULL)
		return (fail_memory(fault));
	if (set->nmembers - set->nremoved > MATCHES_MAX && m->cs == NULL &&
	    m->found_in == 0 && m->saved == NULL) {
		drop(set, m);
		return (fail(fault, FAULT_LIMIT,
		    "over %d cgroups match; narrow the pattern", MATCHES_MAX));
	}
	if (set->searches == 1)
		cgroup_claim_by_inode(set, m, inode);
	if (m->cs == NULL && !m->failed)
		set_pending(set, m, true);
	m->found_in = set->searches;
	return (0);
}

static void
on_outdated(void *arg)
{
	struct cgroup_set *set = arg;

	if (set->outdated)
		return;
	set->outdated = true;
	schedule(set);
}

/* Returns 0 if there is no such cgroup. */
static uint64_t
inode_of(const char *path)
{
	struct cgroup *cgroup = cgroup_open(path, true, &(struct fault){ 0 });
	struct stat st;

	if (cgroup == NULL)
		return (0);
	if (fstat(cgroup_status(cgroup).fd, &st) == -1)
		st.st_ino = 0;
	cgroup_close(cgroup);
	return (st.st_ino);
}

/* Adds the members that need no search.  The rests come first, to miss least.
 */
static int
add_fixed(struct cgroup_set *set, enum member_kind kind, struct fault *fault)
{
	const struct cgroup_patterns *patterns = &set->patterns;

	for (size_t i = patterns->nexclusions; i < patterns->count; i++) {
		const struct cgroup_pattern *pattern = &patterns->items[i];
		struct cgroup_member *m;

		if ((pattern->nparts > 0) != (kind == MEMBER_REST) ||
		    cgroup_patterns_exclude(patterns, pattern->parent))
			continue;
		if ((m = cgroup_member_get(set, kind, pattern->parent)) == NULL)
			return (fail_memory(fault));
		if (kind == MEMBER_PATH && set->key != NULL && m->saved == NULL)
			cgroup_claim_by_inode(set, m, inode_of(m->path));
		set_pending(set, m, m->cs == NULL);
	}
	return (0);
}

static int
find_members(struct cgroup_set *set, struct fault *fault)
{
	if ((set->searches == 1 || set->search_failed) &&
	    ((set->rests && add_fixed(set, MEMBER_REST, fault) == -1) ||
		add_fixed(set, MEMBER_PATH, fault) == -1))
		return (-1);
	if (set->patterns.nglobs == set->patterns.nexclusions)
		return (0);
	if (set->search == NULL &&
	    (set->search = cgroup_search_open(loop, on_outdated, set, fault)) ==
		NULL)
		return (-1);
	return (cgroup_search_run(
	    set->search, &set->patterns, add_match, set, fault));
}

/* A match that goes before it could be opened has nothing to show. */
static void
search(struct cgroup_set *set)
{
	uint64_t began = machine_now();
	struct cgroup_member *m, *next;
	struct fault fault;

	set->searches++;
	set->outdated = false;
	set->search_failed =
	    !is_detached(set) && find_members(set, &fault) == -1;
	if (set->search_failed)
		note_failure(set, &fault);
	for (m = cgroup_member_next(set, NULL); m != NULL; m = next) {
		next = cgroup_member_next(set, m);
		if (m->saved != NULL && !m->failed)
			set_pending(set, m, true);
		else if (m->cs == NULL && m->saved == NULL &&
		    m->kind == MEMBER_MATCH && !set->search_failed &&
		    m->found_in != set->searches)
			drop(set, m);
	}
	set->search_at = began +
	    MAX(SEARCH_PAUSE_NS, SEARCH_SHARE * (machine_now() - began));
}

static void
retry(struct cgroup_set *set)
{
	set->retry_at = 0;
	set->outdated |= set->search_failed;
	for (struct cgroup_member *m = cgroup_member_next(set, NULL); m != NULL;
	     m = cgroup_member_next(set, m))
		if (m->failed)
			set_pending(set, m, true);
}

static bool
exists(const char *path)
{
	struct fault fault;
	struct cgroup *cgroup = cgroup_open(path, true, &fault);

	if (cgroup != NULL)
		cgroup_close(cgroup);
	return (cgroup != NULL || fault.kind != FAULT_NO_TARGET);
}

/* When something has run out, those that wait would only fail as well. */
static void
fail_member(
    struct cgroup_set *set, struct cgroup_member *m, struct fault *fault)
{
	struct cgroup_member *next;

	fault_set(fault, fault->kind, "cannot count cgroup %.160s: %s", m->path,
	    fault->message);
	note_failure(set, fault);
	m->failed = true;
	if (fault->kind != FAULT_RESOURCES && fault->kind != FAULT_LIMIT)
		return;
	TAILQ_FOREACH_SAFE(m, &set->pending, pending_link, next)
		if (m->cs == NULL) {
			m->failed = true;
			set_pending(set, m, false);
		}
}

static void
open_member(struct cgroup_set *set, struct cgroup_member *m)
{
	bool is_new_match = m->kind == MEMBER_MATCH && m->saved == NULL;
	struct fault fault;

	if (m->saved == NULL && is_detached(set)) {
		drop(set, m);
		return;
	}
	if (cgroup_member_open(set, m, &fault) == 0) {
		note_presence(set, m);
		if (is_new_match && m->removed_at != 0)
			drop(set, m);
	} else if (is_new_match && fault.kind == FAULT_NO_TARGET &&
	    !exists(m->path)) {
		drop(set, m);
	} else {
		fail_member(set, m, &fault);
	}
}

/*
 * A rest starts after the members and stops before them.  What they count
 * meanwhile is written off by settling it at once.
 */
static void
start_or_stop(struct cgroup_set *set, struct cgroup_member *m)
{
	struct session *session = session_update(m->cs);
	struct fault fault;

	if (!set->cs->session->running)
		session_stop(session, machine_now());
	else if (session_start(session, machine_now(), &fault) == -1)
		fail_member(set, m, &fault);
	if (m->kind == MEMBER_REST)
		cgroup_rest_settle(set);
	persist_checkpoint(m->cs);
}

/* The next search finds an excess again, and it then fails with the reason. */
static void
serve(struct cgroup_set *set, struct cgroup_member *m)
{
	set_pending(set, m, false);
	m->failed = false;
	set->outdated |= m->excess;
	if (m->excess)
		drop(set, m);
	else if (m->cs == NULL)
		open_member(set, m);
	else
		start_or_stop(set, m);
}

static void
note_recovery(struct cgroup_set *set)
{
	if (set->logged && set->cs->name != NULL)
		log_info("session %s/%s: no cgroup fails any more",
		    user_name(set->cs->user), set->cs->name);
	set->logged = false;
}

bool
cgroup_set_step(struct cgroup_set *set)
{
	uint64_t now = machine_now();
	struct cgroup_member *m;

	if (set->searches == 0)
		cgroup_claim_saved(set);
	if (set->retry_at != 0 && now >= set->retry_at)
		retry(set);
	if (set->outdated && now >= set->search_at)
		search(set);
	now = machine_now();
	while (expiry(set) <= now && machine_now() - now < STEP_NS)
		drop(set, next_to_go(set));
	while ((m = TAILQ_FIRST(&set->pending)) != NULL) {
		serve(set, m);
		if (machine_now() - now > STEP_NS)
			break;
	}
	set->complete |= TAILQ_EMPTY(&set->pending);
	if (TAILQ_EMPTY(&set->pending) && set->retry_at == 0 &&
	    !set->search_failed)
		note_recovery(set);
	schedule(set);
	return (!TAILQ_EMPTY(&set->pending));
}

void
cgroup_set_retry(struct cgroup_set *set)
{
	if (set->retry_at != 0)
		set->retry_at = set->search_at = machine_now();
	cgroup_set_step(set);
}

static void
on_timer(int fd, short what, void *arg)
{
	(void)fd, (void)what;
	read_time_refresh();
	cgroup_set_step(arg);
}

void
cgroup_set_init(struct event_base *base)
{
	loop = base;
	cgroup_observe(on_cgroup_change);
}

/* A user's set is saved under its id, which it therefore needs now. */
static int
make_key(struct cgroup_set *set, const char *standing)
{
	struct client_session *cs = set->cs;
	char id[PROTO_U64_SIZE];

	if (cs->name == NULL)
		return (0);
	if (cs->id == 0)
		cs->id = registry_serial();
	proto_u64_format(id, cs->id);
	set->key = strdup(standing != NULL ? standing : id);
	return (set->key == NULL ? -1 : 0);
}

int
cgroup_set_open(
    struct client_session *cs, struct session_spec *spec, struct fault *fault)
{
	struct cgroup_set *set = malloc(sizeof(*set));

	if (set == NULL)
		return (fail_memory(fault));
	*set = (struct cgroup_set){ .cs = cs,
		.cpus = spec->target.cpus,
		.all_cpus = spec->target.all_cpus,
		.rests = spec->rests,
		.timer = evtimer_new(loop, on_timer, set),
		.outdated = true };
	TAILQ_INIT(&set->pending);
	TAILQ_INIT(&set->removed);
	LIST_INSERT_HEAD(&sets, set, link);
	cs->set = set;
	if (set->timer == NULL || make_key(set, spec->key) == -1)
		return (fail_memory(fault));
	set->patterns = spec->target.patterns;
	set->events = spec->events;
	spec->target.patterns = (struct cgroup_patterns){ 0 };
	spec->events = (struct event_list){ 0 };
	return (0);
}

/* As with one cgroup, only a session with a name waits for what it names. */
int
cgroup_set_check(struct cgroup_set *set, struct fault *fault)
{
	bool opened = false, failed = false;

	for (struct cgroup_member *m = cgroup_member_next(set, NULL); m != NULL;
	     m = cgroup_member_next(set, m)) {
		if (m->kind != MEMBER_MATCH && m->removed_at != 0 &&
		    set->cs->name == NULL)
			return (fail(fault, FAULT_NO_TARGET,
			    "there is no cgroup \"%.200s\"; paths start at the "
			    "cgroup2 root, as in /proc/PID/cgroup",
			    m->path));
		opened |= m->cs != NULL && m->kind != MEMBER_REST;
		failed |= m->failed;
	}
	if (!set->search_failed && (opened || !failed))
		return (0);
	*fault = set->fault;
	return (-1);
}

static void
queue_unlike_set(struct cgroup_set *set, bool rests)
{
	for (struct cgroup_member *m = cgroup_member_next(set, NULL); m != NULL;
	     m = cgroup_member_next(set, m))
		if (m->cs != NULL && (m->kind == MEMBER_REST) == rests &&
		    m->cs->session->running != set->cs->session->running)
			set_pending(set, m, true);
}

void
cgroup_set_follow(struct cgroup_set *set)
{
	queue_unlike_set(set, !set->cs->session->running);
	queue_unlike_set(set, set->cs->session->running);
	schedule(set);
}

void
cgroup_set_after_reset(struct cgroup_set *set)
{
	for (struct cgroup_member *m = cgroup_member_next(set, NULL); m != NULL;
	     m = cgroup_member_next(set, m)) {
		if (m->cs != NULL)
			cgroup_rest_enter(m);
		restore_release(m->saved, true);
		m->saved = NULL;
	}
	generation_advance();
	cgroup_rest_settle(set);
}

void
cgroup_set_close(struct cgroup_set *set, bool shutdown)
{
	struct cgroup_member *m;

	while ((m = cgroup_member_next(set, NULL)) != NULL) {
		restore_release(m->saved, !shutdown);
		cgroup_member_free(set, m);
	}
	if (set->search != NULL)
		cgroup_search_close(set->search);
	if (set->timer != NULL)
		event_free(set->timer);
	LIST_REMOVE(set, link);
	cgroup_patterns_free(&set->patterns);
	event_list_free(&set->events);
	free(set->key);
	free(set);
}
