/* SPDX-License-Identifier: BSD-2-Clause */

/* Moves the hardware counters of live sessions from one source to the other. */

#include "base/log.h"
#include "rpc/read_time.h"
#include "session/attach.h"
#include "session/migrate.h"
#include "session/reopen.h"
#include "session/update.h"
#include "source/backend.h"
#include "source/kmod/kmod.h"

#define MOVED "it was not measured while root changed the backend"
#define MADE_WAY \
	"it was not measured while it moved to perf, which another session needed"

static struct event_group *
next_hardware(struct event_group *group)
{
	do
		group = event_group_next(group);
	while (group != NULL && !event_group_is_hardware(group));
	return (group);
}

static void
suspend_all(const struct source *source, const char *cause)
{
	struct fault ignored;

	attach_restart_all();
	for (struct event_group *group = next_hardware(NULL); group != NULL;
	     group = next_hardware(group))
		event_group_suspend(group, cause);
	source->commit(&ignored);
	backend_settle();
}

/* A session whose tasks have ended takes its totals first, and misses nothing.
 */
static void
leave(const struct source *source, const char *cause)
{
	log_debug("taking the hardware counters off %s", source->name);
	read_time_refresh();
	for (struct client_session *cs = registry_next(NULL); cs != NULL;
	     cs = registry_next(cs))
		session_update(cs);
	suspend_all(source, cause);
}

static int
move(const struct source *from, const struct source *to, const char *cause,
    struct fault *fault)
{
	struct fault ignored;

	leave(from, cause);
	if (reopen_all(to, fault) == 0)
		return (0);
	suspend_all(to, cause);
	reopen_all(from, &ignored);
	return (fail(fault, fault->kind, "the sessions stay on %s: %s",
	    from->name, fault->message));
}

/*
 * Leaves the module with no way back.  Without a source to go to, each group
 * goes where a new one would.  One that fails is tried again every second.
 */
static void
evacuate(const struct source *to, const char *cause)
{
	struct fault fault;

	leave(&kmod_source, cause);
	if (reopen_all(to, &fault) == -1)
		log_warn("cannot move a counter: %s", fault.message);
}

static int
leave_module(struct fault *fault)
{
	const struct source *perf = backend_source(BACKEND_PERF);

	if (!kmod_has_yielded())
		return (move(&kmod_source, perf, MADE_WAY, fault));
	log_info("the module has handed the PMU over to perf");
	evacuate(config.backend == BACKEND_KMOD ? NULL : perf, GAP_YIELDED);
	return (0);
}

void
migrate_init(void)
{
	backend_leave_module = leave_module;
}

void
migrate_follow_config(void)
{
	if (kmod_terms_changed())
		evacuate(NULL, MOVED);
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
	enum backend old = config.backend;

	if (backend_check_choice(backend, fault) == -1)
		return (-1);
	/* The setting decides on what terms the module takes the PMU. */
	if (backend == BACKEND_KMOD)
		config.backend = backend;
	if ((backend == BACKEND_KMOD && check_module(fault) == -1) ||
	    (backend != BACKEND_AUTO && live != NULL &&
		live != backend_source(backend) &&
		move(live, backend_source(backend), MOVED, fault) == -1)) {
		config.backend = old;
		return (-1);
	}
	config.backend = backend;
	migrate_follow_config();
	log_info("the backend is set to %s", backend_names[backend]);
	return (0);
}
