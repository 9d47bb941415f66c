/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The recent window of a named session.  A few earlier readings are kept, and
 * the window is the growth since one of them.
 */

#ifndef PMCD_SESSION_RECENT_H
#define PMCD_SESSION_RECENT_H

#include <stdbool.h>
#include <stdint.h>

#define RECENT_READINGS 6

struct client_session;
struct reading;

/* This starts zeroed. */
struct recent {
	struct reading *readings[RECENT_READINGS]; /* the oldest first */
	unsigned count;
	bool cut; /* the window cannot reach back to the start of the epoch */
};

/* Whether the session has a window: it has a name, and the setting is on. */
bool recent_applies(const struct client_session *);

/* Forgets the past, so that the window begins at the next reading. */
void recent_restart(struct recent *);
void recent_free(struct recent *);

/*
 * Sees each reading, and keeps some.  A reader can work out a kept reading from
 * a window, so as a rule only those that all readers may have are kept.
 */
void recent_note(struct client_session *, const struct reading *, bool shared);

/* How often to ask recent_is_due(), in nanoseconds; 0 for never. */
uint64_t recent_period(void);

/* Whether the window needs a shared reading now, as no client has had one. */
bool recent_is_due(const struct client_session *, uint64_t now);

/* Whether a session that has stopped counting needs no more readings. */
bool recent_is_settled(const struct client_session *, uint64_t now);

/*
 * Returns the window that ends at a reading, as a reading of its own, for
 * free(3).  NULL if memory ran out.
 */
struct reading *recent_window(
    const struct client_session *, const struct reading *);

#endif
