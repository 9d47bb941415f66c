/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens suspended event groups again, and keeps trying those that fail. */

#include <event2/event.h>

#include "base/log.h"
#include "rpc/read_time.h"
#include "session/attach.h"
#include "session/reopen.h"
#include "source/backend.h"

static const struct timeval at_once = { 0, 0 }, retry = { 1, 0 };

static struct event *timer;
static bool stepping; /* the timer is finishing attaches, and begins none */

void
reopen_suspend(struct event_group *group, const char *cause)
{
	const struct source *source = group->source;
	struct fault ignored;

	event_group_suspend(group, cause);
	source->commit(&ignored);
}

bool
reopen_is_needed(const struct session *session)
{
	for (unsigned i = 0; i < session->nrefs; i++)
		if (event_group_is_lost(session->refs[i].group))
			return (true);
	return (false);
}

/* Logs each of a session's lost groups once. */
static void
log_losses(const struct session *session, const struct fault *fault)
{
	for (unsigned r = 0; r < session->nrows; r++) {
		const struct row *row = &session->rows[r];

		if (row->ref == NULL || row->ref->group->loss_logged ||
		    !event_group_is_lost(row->ref->group))
			continue;
		log_warn("%s has lost its counter: %s; trying every second",
		    row->name, fault->message);
		row->ref->group->loss_logged = true;
	}
}

static int
reopen_on_cpus(struct event_group *group, const struct source *hardware,
    struct fault *fault)
{
	const struct source *source = hardware;

	if (group->tasks != NULL || !event_group_is_lost(group))
		return (0);
	if (hardware == NULL || !event_group_is_hardware(group))
		source = backend_source_for(group);
	if (event_group_reopen(group, source, fault) == 0)
		return (0);
	log_losses(LIST_FIRST(&group->refs)->session, fault);
	return (-1);
}

int
reopen_session(struct client_session *cs, bool search, struct fault *fault)
{
	const struct session *session = cs->session;

	if (session->target.tasks != NULL)
		return (reopen_is_needed(session) ?
			attach_again(cs, NULL, search, fault) :
			0);
	for (unsigned i = 0; i < session->nrefs; i++)
		if (reopen_on_cpus(session->refs[i].group, NULL, fault) == -1)
			return (-1);
	return (0);
}

static int
reopen_all_on_cpus(const struct source *hardware, struct fault *fault)
{
	int result = 0;

	for (struct event_group *group = event_group_next(NULL); group != NULL;
	     group = event_group_next(group))
		if (reopen_on_cpus(group, hardware, fault) == -1)
			result = -1;
	return (result);
}

static bool
needs_attach(const struct client_session *cs)
{
	return (
	    cs->session->target.tasks != NULL && reopen_is_needed(cs->session));
}

/* One user's target or quota must not keep everyone on the old source. */
static bool
is_sources_fault(const struct fault *fault)
{
	return (fault->kind != FAULT_NO_TARGET && fault->kind != FAULT_DENIED &&
	    fault->kind != FAULT_LIMIT);
}

int
reopen_all(const struct source *hardware, struct fault *fault)
{
	int result = reopen_all_on_cpus(hardware, fault);

	for (struct client_session *cs = registry_next(NULL); cs != NULL;
	     cs = registry_next(cs)) {
		struct fault own;
		int more;

		if (!needs_attach(cs))
			continue;
		more = attach_again(cs, hardware, false, &own) == 0 ? 1 : -1;
		while (more == 1)
			more = attach_step(cs, &own);
		if (more == -1)
			log_losses(cs->session, &own);
		if (more == -1 && is_sources_fault(&own)) {
			*fault = own;
			result = -1;
		}
	}
	return (result);
}

static void
on_timer(int fd, short what, void *arg)
{
	bool more = false, failed = false;
	struct fault fault;

	(void)fd, (void)what, (void)arg;
	read_time_refresh();
	if (!stepping)
		reopen_all_on_cpus(NULL, &fault);
	for (struct client_session *cs = registry_next(NULL); cs != NULL;
	     cs = registry_next(cs)) {
		int result = 0;

		if (!stepping && cs->attach == NULL && needs_attach(cs))
			result = attach_again(cs, NULL, false, &fault);
		if (result == 0)
			result = attach_step(cs, &fault);
		if (result == -1)
			log_losses(cs->session, &fault);
		more |= result == 1;
		failed |= reopen_is_needed(cs->session);
	}
	stepping = more;
	if (more || failed)
		evtimer_add(timer, more ? &at_once : &retry);
}

static void
on_suspend(void)
{
	if (!evtimer_pending(timer, NULL))
		evtimer_add(timer, &retry);
}

int
reopen_init(struct event_base *base)
{
	if ((timer = evtimer_new(base, on_timer, NULL)) == NULL)
		return (-1);
	event_group_on_suspend = on_suspend;
	return (0);
}

void
reopen_fini(void)
{
	event_group_on_suspend = NULL;
	if (timer != NULL)
		event_free(timer);
	timer = NULL;
}
