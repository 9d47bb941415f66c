/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Notices packs that do not get their turns.  The kernel accepts a pack that
 * needs a counter which another event has pinned, and passes it over for as
 * long as that event is on.  If that is only while one process runs, the pack
 * would miss just that process, and its estimates would be far out.
 */

#ifndef PMCD_SOURCE_PERF_STARVATION_H
#define PMCD_SOURCE_PERF_STARVATION_H

#include "source/perf/instance.h"

/* The period over which a set's lost time is added up.  It starts zeroed. */
struct loss_window {
	uint64_t began;
	uint64_t skew_ns; /* of the reads at its beginning */
};

/* One round of reads, in which every instance that takes turns was read. */
struct read_round {
	uint64_t ended;
	uint64_t length_ns;
	struct rotation rotation;
};

/*
 * Whether the instances of a set should be packed more narrowly.  It looks at
 * the counts that the round has read.
 */
bool starvation_check(struct loss_window *, const struct instance_list *,
    bool rotates, const struct read_round *);

#endif
