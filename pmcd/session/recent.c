/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Keeps earlier readings of a session, and subtracts one to give its recent
 * window.  The readings that clients take anyway are used where possible, so a
 * session that is scraped is not read any more often.
 */

#include <stdlib.h>
#include <string.h>

#include "base/config.h"
#include "os/machine.h"
#include "session/reading.h"
#include "session/recent.h"

/*
 * These are percentages of the setting.  A window begins at the latest reading
 * that is old enough.  That is a little under the setting, so that the jitter
 * of regular scrapes does not change the window's length.  Readings are at most
 * DUE plus PERIOD apart, which makes the longest window 145.
 */
#define OLD_ENOUGH 90
#define SPACING (100 / (RECENT_READINGS - 1))
#define DUE 30
#define PERIOD 25

static uint64_t
share_ns(unsigned percent)
{
	return (config.recent_window * NS_PER_S / 100 * percent);
}

static size_t
size_of(const struct client_session *cs, const struct reading *reading)
{
	return (sizeof(*reading) +
	    (size_t)cs->session->nrows * reading->width *
		sizeof(reading->counts[0]));
}

static struct reading *
copy_of(const struct client_session *cs, const struct reading *reading)
{
	struct reading *copy = malloc(size_of(cs, reading));

	if (copy != NULL)
		memcpy(copy, reading, size_of(cs, reading));
	return (copy);
}

/* Returns the latest reading that is kept, if it is of that epoch. */
static const struct reading *
latest(const struct recent *recent, uint64_t epoch)
{
	if (recent->count == 0 || recent->readings[0]->epoch != epoch)
		return (NULL);
	return (recent->readings[recent->count - 1]);
}

bool
recent_applies(const struct client_session *cs)
{
	return (config.recent_window > 0 &&
	    (cs->parent != NULL ? cs->parent : cs)->name != NULL);
}

void
recent_free(struct recent *recent)
{
	while (recent->count > 0)
		free(recent->readings[--recent->count]);
	recent->cut = false;
}

void
recent_restart(struct recent *recent)
{
	recent_free(recent);
	recent->cut = true;
}

/* If memory runs out the window is longer, and its elapsed time says so. */
static void
keep(struct client_session *cs, const struct reading *reading)
{
	struct reading *copy = copy_of(cs, reading);
	struct recent *recent = &cs->recent;

	if (copy == NULL)
		return;
	if (recent->count == RECENT_READINGS) {
		free(recent->readings[0]);
		recent->count--;
		for (unsigned i = 0; i < recent->count; i++)
			recent->readings[i] = recent->readings[i + 1];
		recent->cut = true;
	}
	recent->readings[recent->count++] = copy;
}

void
recent_note(
    struct client_session *cs, const struct reading *reading, bool shared)
{
	struct recent *recent = &cs->recent;
	const struct reading *last = latest(recent, reading->epoch);
	bool wanted = shared;

	if (!recent_applies(cs)) {
		recent_restart(recent);
		return;
	}
	/* The session may have been reset, or have gained a CPU. */
	if (last == NULL && recent->count > 0)
		recent_free(recent);
	else if (last != NULL && last->width != cs->session->width)
		recent_restart(recent);
	else if (last != NULL &&
	    reading->time_ns < last->time_ns + share_ns(SPACING))
		wanted = false;
	if (reading->width == cs->session->width &&
	    (wanted || (recent->cut && recent->count == 0)))
		keep(cs, reading);
}

uint64_t
recent_period(void)
{
	return (share_ns(PERIOD));
}

bool
recent_is_due(const struct client_session *cs, uint64_t now)
{
	const struct reading *last = latest(&cs->recent, cs->session->epoch);

	return (recent_applies(cs) &&
	    (last == NULL || now >= last->time_ns + share_ns(DUE)));
}

bool
recent_is_settled(const struct client_session *cs, uint64_t now)
{
	const struct reading *last = latest(&cs->recent, cs->session->epoch);

	return (!recent_applies(cs) ||
	    (last != NULL ? last->elapsed_ns : 0) ==
		session_elapsed(cs->session, now));
}

/*
 * Returns NULL if the window begins with the epoch, when all was zero.  A
 * shared reading may date from before a reset or a restart of the window, and
 * then has an empty one.
 */
static const struct reading *
find_start(const struct client_session *cs, const struct reading *end)
{
	const struct recent *recent = &cs->recent;
	const struct reading *start = NULL;

	if (end->epoch != cs->session->epoch ||
	    (recent->cut && recent->count == 0))
		return (end);
	if (latest(recent, end->epoch) == NULL)
		return (NULL);
	if (recent->cut)
		start = recent->readings[0];
	for (unsigned i = 0; i < recent->count; i++)
		if (recent->readings[i]->time_ns + share_ns(OLD_ENOUGH) <=
		    end->time_ns)
			start = recent->readings[i];
	if (start != NULL &&
	    (start->time_ns > end->time_ns || start->width < end->width))
		return (end);
	return (start);
}

/* An estimate is provisional at both ends, and either can be in error. */
static void
subtract(struct reading *window, const struct reading *start, unsigned nrows)
{
	window->elapsed_ns -= start->elapsed_ns < window->elapsed_ns ?
	    start->elapsed_ns :
	    window->elapsed_ns;
	window->gap_ns -= start->gap_ns;
	for (size_t r = 0; r < nrows; r++) {
		for (unsigned i = 0; i < window->width; i++) {
			struct count *end =
			    &window->counts[r * window->width + i];
			struct count count =
			    start->counts[r * start->width + i];
			double edge = count.edge;

			count_since(&count, end);
			count.edge += edge;
			*end = count;
		}
	}
}

struct reading *
recent_window(const struct client_session *cs, const struct reading *end)
{
	const struct reading *start = find_start(cs, end);
	struct reading *window = copy_of(cs, end);

	if (window == NULL)
		return (NULL);
	if (start != NULL)
		subtract(window, start, cs->session->nrows);
	if (window->elapsed_ns == 0 && window->waiting == NULL)
		window->waiting = "it was not counting in the recent window";
	return (window);
}
