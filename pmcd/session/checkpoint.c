/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Reads named sessions that no client does, to save them and to move their
 * recent windows on, and stops those that stay unread.
 */

#include <event2/event.h>

#include "base/log.h"
#include "os/machine.h"
#include "proto/value.h"
#include "rpc/read_time.h"
#include "session/cgroup_set.h"
#include "session/checkpoint.h"
#include "session/persist.h"
#include "session/update.h"

/* A killed daemon loses at most this much of a session that nobody reads. */
#define PERIOD_S 60

#define VISITS_AT_ONCE 64

static struct event *timer;
static uint64_t last_id;    /* the last visited in this pass, or 0 */
static bool any_unfinished; /* some session needs another visit */

static uint64_t
period_ns(void)
{
	uint64_t needs[] = { config.idle_stop * NS_PER_S / 4, recent_period() };
	uint64_t period = PERIOD_S * NS_PER_S;

	for (size_t i = 0; i < nitems(needs); i++)
		if (needs[i] > 0 && needs[i] < period)
			period = needs[i];
	return (period);
}

static void
arm(bool at_once)
{
	uint64_t period_ms = period_ns() / NS_PER_MS;
	struct timeval delay = { 0, 0 };

	if (!at_once)
		delay = (struct timeval){ (time_t)(period_ms / 1000),
			(suseconds_t)(period_ms % 1000 * 1000) };
	evtimer_add(timer, &delay);
}

/* Every reading is saved, and a shared one has all the CPUs. */
static bool
must_be_saved(const struct client_session *cs)
{
	return (cs->saved != NULL &&
	    (cs->public_reading == NULL ||
		read_time_now() + period_ns() >=
		    cs->public_reading->time_ns + PERIOD_S * NS_PER_S));
}

static void
stop_idle(struct client_session *cs)
{
	static const char reason[] =
	    "it was stopped because nobody read it; see idle-stop in pmcd.conf(5)";
	struct client_session *member = NULL;

	log_info("stopping session %s/%s, which nobody has read for %ju s",
	    user_name(cs->user), cs->name, (uintmax_t)config.idle_stop);
	session_stop(cs->session, read_time_now());
	session_mark_gap(cs->session, reason);
	cs->idle = true;
	while ((member = cgroup_member_next_session(cs, member)) != NULL)
		session_mark_gap(member->session, reason);
	persist_checkpoint(cs);
	if (cs->set != NULL)
		cgroup_set_follow(cs->set);
}

static void
visit(struct client_session *cs)
{
	struct session *session = session_update(cs);

	if ((!session->running || session->ended_at != 0) &&
	    recent_is_settled(cs, read_time_now()))
		return;
	any_unfinished = true;
	if (recent_is_due(cs, read_time_now()) || must_be_saved(cs))
		reading_share(cs);
	if (!session->running || session->ended_at != 0)
		return;
	if (cs->user->uid != USER_SYSTEM && cs->parent == NULL &&
	    config.idle_stop > 0 &&
	    read_time_now() > cs->read_at + config.idle_stop * NS_PER_S)
		stop_idle(cs);
}

static void
on_timer(int fd, short what, void *arg)
{
	struct client_session *cs = registry_after(last_id);

	(void)fd, (void)what, (void)arg;
	read_time_refresh();
	for (int n = 0; cs != NULL && n < VISITS_AT_ONCE; n++) {
		if ((cs->parent != NULL ? cs->parent : cs)->name != NULL)
			visit(cs);
		last_id = cs->id;
		cs = registry_next(cs);
	}
	if (cs != NULL || any_unfinished)
		arm(cs != NULL);
	if (cs == NULL) {
		last_id = 0;
		any_unfinished = false;
	}
}

int
checkpoint_init(struct event_base *base)
{
	timer = evtimer_new(base, on_timer, NULL);
	return (timer == NULL ? -1 : 0);
}

void
checkpoint_fini(void)
{
	if (timer != NULL)
		event_free(timer);
	timer = NULL;
}

void
checkpoint_schedule(void)
{
	static uint64_t period;

	any_unfinished |= last_id != 0;
	if (!evtimer_pending(timer, NULL) || period != period_ns())
		arm(false);
	period = period_ns();
}
