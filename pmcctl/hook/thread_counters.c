/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens and reads each traced thread's counters, through libpmcd. */

#include <errno.h>
#include <stdio.h>

#include "libpmcd/implicit_conn.h"
#include "pmcctl/hook/hook.h"
#include "pmcd.h"

static void
note_failure(const char *why)
{
	if (hook_shm->uncounted++ == 0)
		snprintf(
		    hook_shm->refusal, sizeof(hook_shm->refusal), "%s", why);
}

void
hook_counters_open(struct thread *t)
{
	t->counters =
	    libpmcd_implicit_open(hook_settings.daemon, hook_settings.events);
	if (t->counters == NULL) {
		note_failure(pmcd_error_message());
		return;
	}
	t->by_socket = false;
	for (size_t i = 0; i < hook_settings.ncounters; i++) {
		enum pmcd_path path = pmcd_self_path(t->counters, i);

		t->by_socket |= path == PMCD_PATH_SOCKET;
		if (path == PMCD_PATH_NONE) {
			note_failure("an event could not be counted");
			hook_counters_close(t);
			return;
		}
	}
}

/* The socket needs a lock and memory, which a signal handler cannot take. */
static int
read_totals(struct thread *t, struct pmcd_total *totals)
{
	struct saved_state saved;
	int error = errno, result;

	if (t->by_socket)
		hook_suspend(t, &saved);
	result = pmcd_self_read(t->counters, totals);
	if (t->by_socket)
		hook_restore(t, &saved);
	errno = error;
	return (result);
}

bool
hook_counters_read(struct thread *t, struct step_count *counts)
{
	struct pmcd_total totals[PMCD_SELF_MAX];

	if (read_totals(t, totals) == -1) {
		/* Not closed: an interrupted hook may be reading them. */
		t->counters = NULL;
		note_failure("pmcd was lost, or their descriptors were closed");
		return (false);
	}
	for (size_t i = 0; i < hook_settings.ncounters; i++)
		counts[i] = (struct step_count){ totals[i].count,
			totals[i].enabled_ns - totals[i].running_ns };
	return (true);
}

void
hook_counters_close(struct thread *t)
{
	if (t->counters != NULL)
		pmcd_self_close(t->counters);
	t->counters = NULL;
}
