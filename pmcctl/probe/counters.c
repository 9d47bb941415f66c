/* SPDX-License-Identifier: BSD-2-Clause */

/* Each thread's counters, through libpmcd. */

#include <errno.h>
#include <stdio.h>

#include "libpmcd/implicit_conn.h"
#include "pmcctl/probe/probe.h"
#include "pmcd.h"

static void
give_up(const char *why)
{
	if (probe_arena->uncounted++ == 0)
		snprintf(probe_arena->refusal, sizeof(probe_arena->refusal),
		    "%s", why);
}

void
probe_counters_open(struct thread *t)
{
	t->counters =
	    libpmcd_implicit_open(probe_settings.daemon, probe_settings.events);
	if (t->counters == NULL) {
		give_up(pmcd_error_message());
		return;
	}
	t->by_socket = false;
	for (size_t i = 0; i < probe_settings.ncounters; i++) {
		enum pmcd_path path = pmcd_self_path(t->counters, i);

		t->by_socket |= path == PMCD_PATH_SOCKET;
		if (path == PMCD_PATH_NONE) {
			give_up("an event could not be counted");
			probe_counters_close(t);
			return;
		}
	}
}

/* The socket needs a lock and memory, which a signal handler cannot take. */
static int
read_totals(struct thread *t, struct pmcd_total *totals)
{
	struct privacy privacy;
	int error = errno, result;

	if (t->by_socket)
		probe_private(t, &privacy);
	result = pmcd_self_read(t->counters, totals);
	if (t->by_socket)
		probe_public(t, &privacy);
	errno = error;
	return (result);
}

bool
probe_counters_read(struct thread *t, struct step_count *counts)
{
	struct pmcd_total totals[PMCD_SELF_MAX];

	if (read_totals(t, totals) == -1) {
		/* Not closed: an interrupted hook may be reading them. */
		t->counters = NULL;
		give_up("pmcd was lost, or their descriptors were closed");
		return (false);
	}
	for (size_t i = 0; i < probe_settings.ncounters; i++)
		counts[i] = (struct step_count){ totals[i].count,
			totals[i].enabled_ns - totals[i].running_ns };
	return (true);
}

void
probe_counters_close(struct thread *t)
{
	if (t->counters != NULL)
		pmcd_self_close(t->counters);
	t->counters = NULL;
}
