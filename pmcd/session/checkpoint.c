/* SPDX-License-Identifier: BSD-2-Clause */

#include <event2/event.h>

#include "base/log.h"
#include "os/machine.h"
#include "session/persist.h"
#include "session/checkpoint.h"

/* The most that a killed daemon loses of a session that nobody reads. */
#define PERIOD_S 60

#define VISITS_AT_ONCE 64

static struct event *timer;
static uint64_t last_id; /* visited in a round that is under way, or 0 */
static bool any_running;

static void
arm(bool at_once)
{
	uint64_t period_ms = PERIOD_S * 1000, idle_ms = config.idle_stop * 1000;
	struct timeval delay = { 0, 0 };

	if (idle_ms > 0 && idle_ms / 4 < period_ms)
		period_ms = idle_ms / 4;
	if (!at_once)
		delay = (struct timeval){ (time_t)(period_ms / 1000),
			(suseconds_t)(period_ms % 1000 * 1000) };
	evtimer_add(timer, &delay);
}

static void
visit(struct client_session *entry)
{
	struct session *session = entry_session(entry);

	if (!session->running || session->ended_at != 0)
		return;
	if (entry->user->uid != USER_SYSTEM && config.idle_stop > 0 &&
	    turn_now() > entry->read_at + config.idle_stop * NS_PER_S) {
		log_info(
		    "stopping session %s/%s, which nobody has read for %ju s",
		    user_name(entry->user), entry->name,
		    (uintmax_t)config.idle_stop);
		session_stop(session, turn_now());
		entry->idle = true;
	}
	any_running |= session->running;
	persist_checkpoint(entry);
}

static void
on_timer(int fd, short what, void *arg)
{
	struct client_session *entry = registry_after(last_id);

	(void)fd, (void)what, (void)arg;
	turn_refresh();
	for (int n = 0; entry != NULL && n < VISITS_AT_ONCE; n++) {
		if (entry->name != NULL || entry->parent != NULL)
			visit(entry);
		last_id = entry->id;
		entry = registry_next(entry);
	}
	if (entry != NULL || any_running)
		arm(entry != NULL);
	if (entry == NULL) {
		last_id = 0;
		any_running = false;
	}
}

int
upkeep_init(struct event_base *base)
{
	timer = evtimer_new(base, on_timer, NULL);
	return (timer == NULL ? -1 : 0);
}

void
upkeep_fini(void)
{
	if (timer != NULL)
		event_free(timer);
	timer = NULL;
}

void
upkeep_wake(void)
{
	static uint64_t idle_stop;

	any_running |= last_id != 0;
	if (!evtimer_pending(timer, NULL) || idle_stop != config.idle_stop)
		arm(false);
	idle_stop = config.idle_stop;
}
