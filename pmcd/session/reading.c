/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Takes readings, and limits how often other users get a new one of a public
 * session.
 */

#include <stdlib.h>

#include "os/machine.h"
#include "rpc/read_time.h"
#include "session/persist.h"
#include "session/reading.h"
#include "session/update.h"

/* Finer readings of another user's work would make a side channel. */
#define PUBLIC_AGE_NS NS_PER_S

const char reading_restart_gap[] = "pmcd was restarted";

static bool
is_empty(const struct reading *reading, const struct session *session)
{
	for (unsigned r = 0; r < session->nrows; r++)
		if (!session->rows[r].is_duration &&
		    reading->counts[r * reading->width].enabled_ns > 0)
			return (false);
	return (true);
}

struct reading *
reading_take(struct client_session *cs, unsigned width)
{
	/* This comes first, so that totals that are called final really are. */
	struct session *session = session_update(cs);
	struct reading *reading;

	/* A CPU may have been added. */
	if (width > 1)
		width = session->width;
	reading = calloc(1,
	    sizeof(*reading) +
		session->nrows * width * sizeof(reading->counts[0]));
	if (reading == NULL)
		return (NULL);
	if (session->ended_at > read_time_cached())
		read_time_refresh();
	reading->time_ns =
	    session_is_read(session) ? read_time_cached() : read_time_now();
	session_note_reading(session, reading->time_ns);
	reading->epoch = session->epoch;
	reading->elapsed_ns = session_elapsed(session, reading->time_ns);
	reading->waiting = session_waiting(session);
	reading->running = session->running;
	reading->exited = session->ended_at != 0;
	reading->gap_ns = cs->gap_ns;
	reading->idle = cs->idle;
	reading->width = width;
	for (unsigned r = 0; r < session->nrows; r++)
		session_read(session, r, reading->time_ns,
		    &reading->counts[r * width], width);
	if (reading->waiting == NULL && !cs->had_target &&
	    is_empty(reading, session))
		reading->waiting = update_absence(cs);
	cs->had_target = reading->waiting == NULL;
	persist_save(cs, reading);
	recent_note(cs, reading, false);
	return (reading);
}

struct reading *
reading_share(struct client_session *cs)
{
	if (cs->public_reading == NULL ||
	    read_time_cached() - cs->public_reading->time_ns >= PUBLIC_AGE_NS) {
		struct reading *fresh = reading_take(cs, cs->session->width);

		free(cs->public_reading);
		if ((cs->public_reading = fresh) != NULL)
			recent_note(cs, fresh, true);
	}
	return (cs->public_reading);
}

struct reading *
reading_get(
    struct client_session *cs, const struct conn *reader, unsigned width)
{
	cs->read_at = read_time_cached();
	return (registry_may_change(cs, reader) ? reading_take(cs, width) :
						  reading_share(cs));
}

void
reading_put(const struct client_session *cs, struct reading *reading)
{
	if (reading != cs->public_reading)
		free(reading);
}
