/* SPDX-License-Identifier: BSD-2-Clause */

/* Moves the hardware counters of live sessions from one source to the other. */

#include "base/log.h"
#include "session/attach.h"
#include "session/migrate.h"
#include "session/reopen.h"
#include "session/update.h"
#include "source/backend.h"

#define MOVED "it was not measured while root changed the backend"

static struct event_group *
next_hardware(struct event_group *group)
{
	do
		group = event_group_next(group);
	while (group != NULL && !event_group_is_hardware(group));
	return (group);
}

static void
suspend_all(const struct source *source)
{
	struct fault ignored;

	attach_restart_all();
	for (struct event_group *group = next_hardware(NULL); group != NULL;
	     group = next_hardware(group))
		event_group_suspend(group, MOVED);
	source->commit(&ignored);
	backend_settle();
}

static int
move(const struct source *from, const struct source *to, struct fault *fault)
{
	struct fault ignored;

	log_debug(
	    "moving the hardware counters from %s to %s", from->name, to->name);
	for (struct client_session *cs = registry_next(NULL); cs != NULL;
	     cs = registry_next(cs))
		session_update(cs);
	suspend_all(from);
	if (reopen_all(to, fault) == 0)
		return (0);
	suspend_all(to);
	reopen_all(from, &ignored);
	return (fail(fault, fault->kind, "the sessions stay on %s: %s",
	    from->name, fault->message));
}

/* Refuses a move that is bound to fail, before any session is disturbed. */
static int
check_module(struct fault *fault)
{
	/* Busy may mean only that pmcd's own perf events hold the PMU. */
	if (backend_check_module(fault) == -1 &&
	    (fault->kind != FAULT_BUSY || backend_live() == NULL))
		return (-1);
	for (struct event_group *group = next_hardware(NULL); group != NULL;
	     group = next_hardware(group))
		if (backend_suits_module(group->members, group->size,
			group->cgroup != NULL, fault) == -1)
			return (fail(fault, FAULT_BUSY,
			    "a live session needs perf (%s); find it with "
			    "\"pmcctl counters\", and delete it first",
			    fault->message));
	return (0);
}

int
migrate_set_backend(enum backend backend, struct fault *fault)
{
	const struct source *live = backend_live();

	if (backend == BACKEND_KMOD && check_module(fault) == -1)
		return (-1);
	if (backend != BACKEND_AUTO && live != NULL &&
	    live != backend_source(backend) &&
	    move(live, backend_source(backend), fault) == -1)
		return (-1);
	config.backend = backend;
	log_info("the backend is set to %s", backend_names[backend]);
	return (0);
}
