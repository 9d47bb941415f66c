/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps sessions, and their saved descriptions, up with their targets. */

#include <event2/event.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/cgroup.h"
#include "os/hotplug.h"
#include "os/machine.h"
#include "rpc/read_time.h"
#include "session/attach.h"
#include "session/cgroup_rest.h"
#include "session/description.h"
#include "session/persist.h"
#include "session/update.h"
#include "source/backend.h"
#include "source/tracker.h"

/* A build forks all the time, so changes are saved in batches, or at a read. */
static const struct timeval save_delay = { 0, 50000 };

#define SAVING_NS NS_PER_MS /* before clients are served again */

static TAILQ_HEAD(changes, client_session) changed = TAILQ_HEAD_INITIALIZER(
    changed);
static struct event *save_timer, *hotplug;

/* Reads the list once a generation.  If it cannot, the last one stands. */
static const struct cpus *
online_cpus(void)
{
	static struct cpus online;
	static uint64_t read_in;
	struct fault ignored;
	struct cpus now;

	if (read_in != generation_current() &&
	    machine_online(&now, &ignored) == 0)
		online = now;
	read_in = generation_current();
	return (&online);
}

static void
note_change(void *arg)
{
	struct client_session *cs = arg;

	if (cs->changed)
		return;
	cs->changed = true;
	TAILQ_INSERT_TAIL(&changed, cs, change_link);
	if (!evtimer_pending(save_timer, NULL))
		evtimer_add(save_timer, &save_delay);
}

static void
forget_change(struct client_session *cs)
{
	if (cs->changed)
		TAILQ_REMOVE(&changed, cs, change_link);
	cs->changed = false;
}

static void
save_description(struct client_session *cs)
{
	forget_change(cs);
	if (cs->saved != NULL)
		persist_begin(cs, description_update(cs));
}

/* Saving takes a reading, which may find that the tasks have changed again. */
static void
save_tasks(struct client_session *cs)
{
	static bool saving;

	if (saving)
		return;
	saving = true;
	save_description(cs);
	saving = false;
}

static void
follow_tasks(struct client_session *cs)
{
	struct session *session = cs->session;
	/* The tracker can miss an exec, as it does just after a hotplug. */
	bool unnoticed = session_counts_unnoticed(session);
	struct tasks *tasks = session->target.tasks;
	uint64_t now = machine_now();
	const struct tracker_status *status = tracker_status(tasks->tracker);
	bool in_doubt = status->doubt != NULL || cs->attach != NULL;

	if (!in_doubt)
		tasks->known_at = now;
	if (in_doubt != cs->in_doubt && cs->saved != NULL)
		note_change(cs);
	cs->in_doubt = in_doubt;
	session_notice(session,
	    status->exec_at == 0 && unnoticed ? session->clock :
						status->exec_at,
	    status->ended_at);
	if (session->ended_at == 0)
		return;
	attach_release(cs);
	/* A task that the tracker has missed may be running still. */
	if (status->doubt != NULL && session->running)
		session_mark_gap(session, status->doubt);
}

static void
follow_cpus(struct client_session *cs)
{
	struct session *session = cs->session;
	struct fault ignored;
	bool grown = false;
	struct cpus online;

	if (cpus_count(&session->target.cpus) >= machine_cpu_limit() ||
	    cpus_has_all(&session->target.cpus, online_cpus()))
		return;
	online = *online_cpus();
	CPUS_FOREACH(cpu, &online)
		if (!cpus_has(&session->target.cpus, cpu))
			grown |= session_add_cpu(session, cpu, &ignored) == 0;
	if (!grown)
		return;
	free(cs->public_reading);
	cs->public_reading = NULL;
	save_description(cs);
}

struct session *
session_update(struct client_session *cs)
{
	struct session *session = cs->session;

	if (!session->released && session->target.tasks != NULL)
		follow_tasks(cs);
	else if (!session->released && cs->all_cpus)
		follow_cpus(cs);
	if (cs->changed)
		save_tasks(cs);
	if (session->remainders != NULL)
		cgroup_rest_settle(cs->parent->set);
	return (session);
}

const char *
update_absence(const struct client_session *cs)
{
	const struct target *target = &cs->session->target;

	if (target->tasks != NULL || cs->session->nrefs == 0)
		return (NULL);
	if (target->cgroup != NULL && cgroup_status(target->cgroup).fd == -1)
		return (
		    "its cgroup does not exist; it is counted once it does");
	/* A list that could never be read says nothing about the CPUs. */
	if (cpus_count(online_cpus()) == 0)
		return (NULL);
	CPUS_FOREACH(cpu, &target->cpus)
		if (cpus_has(online_cpus(), cpu))
			return (NULL);
	return ("its CPUs are offline; they are counted once they are online");
}

/* What changes again meanwhile waits for the next batch. */
static void
on_save_timer(int fd, short what, void *arg)
{
	static const struct timeval at_once = { 0, 0 };
	struct client_session *last = TAILQ_LAST(&changed, changes), *cs;
	uint64_t deadline = machine_now() + SAVING_NS;

	(void)fd, (void)what, (void)arg;
	read_time_refresh();
	while ((cs = TAILQ_FIRST(&changed)) != NULL) {
		session_update(cs);
		if (cs == last)
			return;
		if (machine_now() > deadline) {
			evtimer_add(save_timer, &at_once);
			return;
		}
	}
}

void
update_begin_saving(struct client_session *cs, char *description)
{
	const struct tasks *tasks = cs->session->target.tasks;

	persist_begin(cs, description);
	if (tasks != NULL && cs->saved != NULL)
		tracker_notify(tasks->tracker, note_change, cs);
}

void
update_end(struct client_session *cs, bool shutdown)
{
	const struct tasks *tasks = cs->session->target.tasks;

	if (tasks != NULL && shutdown)
		session_update(cs);
	if (tasks != NULL)
		tracker_notify(tasks->tracker, NULL, NULL);
	forget_change(cs);
	persist_end(cs, shutdown);
}

/* A CPU that a session still lacks afterwards has come and gone. */
static void
on_hotplug(int fd, short what, void *arg)
{
	struct cpus arrived = { 0 };

	(void)what, (void)arg;
	hotplug_read(fd, &arrived);
	if (cpus_count(&arrived) == 0)
		return;
	read_time_refresh();
	backend_cpus_online(&arrived);
	for (struct client_session *cs = registry_next(NULL); cs != NULL;
	     cs = registry_next(cs))
		if (cs->all_cpus && session_update(cs)->running &&
		    !cpus_has_all(&cs->session->target.cpus, &arrived))
			session_mark_gap(cs->session, GAP_NEW_CPU);
}

/* Without word of new CPUs, each session finds them when it is next read. */
int
update_init(struct event_base *base)
{
	int fd;

	if ((save_timer = evtimer_new(base, on_save_timer, NULL)) == NULL)
		return (-1);
	if ((fd = hotplug_open()) == -1)
		return (0);
	hotplug = event_new(base, fd, EV_READ | EV_PERSIST, on_hotplug, NULL);
	if (hotplug != NULL)
		return (event_add(hotplug, NULL));
	close(fd);
	return (-1);
}

void
update_fini(void)
{
	if (hotplug != NULL) {
		int fd = event_get_fd(hotplug);

		event_free(hotplug);
		close(fd);
	}
	if (save_timer != NULL)
		event_free(save_timer);
	hotplug = save_timer = NULL;
}
