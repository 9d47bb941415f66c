/* SPDX-License-Identifier: BSD-2-Clause */

/* Takes a reading: a session's totals at one moment. */

#ifndef PMCD_SESSION_READING_H
#define PMCD_SESSION_READING_H

#include "session/registry.h"

/* Its counts are laid out as the session's baselines are. */
struct reading {
	uint64_t time_ns;
	uint64_t epoch;
	uint64_t elapsed_ns;
	uint64_t gap_ns;
	const char *waiting; /* from session_waiting() */
	bool idle;
	bool running;
	bool exited;
	unsigned width;
	struct count counts[];
};

/* The cause of a gap.  Replies add the length of the gap to it. */
extern const char reading_restart_gap[];

/* Returns the totals now, which it also saves.  NULL if memory ran out. */
struct reading *reading_take(struct client_session *, unsigned width);

/*
 * Returns the reading that other users get, which the session keeps.  It takes
 * a new one if the last is a second old.
 */
struct reading *reading_share(struct client_session *);

/*
 * Returns totals that are as fresh as that reader may have, and at least as
 * wide as asked.  Release them with reading_put().
 */
struct reading *reading_get(
    struct client_session *, const struct conn *, unsigned width);
void reading_put(const struct client_session *, struct reading *);

#endif
