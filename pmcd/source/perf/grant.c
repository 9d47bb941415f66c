/* SPDX-License-Identifier: BSD-2-Clause */

#include "os/linux/loans.h"
#include "source/grant.h"
#include "source/perf/source.h"
#include "source/perf/instance.h"

/*
 * The holder gets every member's descriptor, and not the leader's alone, so
 * that the group stays whole if the daemon goes.
 */
void
grant_perf(struct grants *grants, const struct session *session,
    const struct group_ref *ref)
{
	const struct event_group *counter = ref->group;
	unsigned before = grants->count;
	const int *fds;

	if (counter->source != &perf_source)
		return;
	for (unsigned g = 0;
	     (fds = perf_instance_group(counter->instances[0], g)) != NULL;
	     g++) {
		struct grant *grant = &grants->list[grants->count++];

		/* One kind of core alone would give a part for the whole. */
		if (!loans_add(
			session->user, fds, counter->size, grants->limit)) {
			grants->count = before;
			return;
		}
		*grant =
		    (struct grant){ .kind = counter->size > 1 ? "perf" :
								"perf-single",
			    .rdpmc = event_group_is_hardware(counter),
			    .nrows = counter->size,
			    .nfds = counter->size };
		for (unsigned r = 0; r < session->nrows; r++) {
			const struct row *row = &session->rows[r];

			if (row->ref != ref)
				continue;
			grant->rows[row->member] = r;
			grant->fds[row->member] = fds[row->member];
		}
	}
}
