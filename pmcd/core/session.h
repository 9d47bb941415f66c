/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A session is one client's events on a target.  It holds shares in counters
 * and remembers where it joined them, so nothing that it does shows in another.
 */

#ifndef PMCD_CORE_SESSION_H
#define PMCD_CORE_SESSION_H

#include "core/event_group.h"
#include "core/event_list.h"

enum session_start {
	START_NOW,
	START_MANUAL,
	START_EXEC
};

struct row {
	char *name;
	char *unsupported;     /* why, or NULL */
	struct group_ref *ref; /* NULL if unsupported, and for duration_time */
	struct cpus *cpus;     /* if it counts on fewer than the target's */
	unsigned member;       /* of the share's counter */
	unsigned group;
	bool narrowed;
	char unit[sizeof(((struct event_spec *)0)->unit)];
	double scale;
};

/*
 * Arrays of tallies have a line for each row, of `width` tallies: the total,
 * and then, if they are kept, one for each CPU of the target.
 */
struct session {
	void *owner;
	uid_t user;
	struct target target;
	struct row *rows;
	struct group_ref *refs;
	unsigned nrows;
	unsigned nrefs;
	unsigned width;
	bool running;
	bool begun; /* it has counted: it was started, or the exec has come */
	uint64_t epoch;
	uint64_t ended_at; /* when the last task ended, or 0 */
	uint64_t timed_at; /* the last reading; no end is dated before it */

	/* Starting points while it runs, and totals while it does not. */
	uint64_t clock;
	struct count *baselines;

	struct count *laps; /* the totals at the last lap, or NULL */
};

struct session_request {
	uid_t user;
	const struct event_list *events;
	struct target target; /* the caller's, and must outlive the session */
	enum session_start start;
	bool per_cpu;
	const struct source *hardware; /* for EVENT_CORE */
	const struct source *software; /* for the rest */
};

struct session *session_open(
    const struct session_request *, uint64_t now, struct fault *);
void session_close(struct session *);

int session_start(struct session *, uint64_t now, struct fault *);
void session_stop(struct session *, uint64_t now);
void session_reset(struct session *, uint64_t now);

/* Tells it when its tasks first executed a program, and ended; 0 if not yet. */
void session_notice(struct session *, uint64_t exec_at, uint64_t ended_at);

/*
 * These go round a change of the hardware counters' source, whose totals then
 * start anew.  The session must not be read between them.
 */
void session_freeze(struct session *, const char *cause);
void session_thaw(struct session *);

/*
 * Takes a counter that is the session's alone from its source for good.  Its
 * rows keep the totals of this round, and become partial.
 */
void session_detach(struct session *, const struct group_ref *);

uint64_t session_elapsed(const struct session *, uint64_t now);

/* Gives one row's totals.  The width is 1 or the session's own. */
void session_read(const struct session *, unsigned row, uint64_t now,
    struct count *, unsigned width);

/* Whether all its counters have been read since generation_advance(). */
bool session_is_read(const struct session *);

/* Whether it still waits for an exec that has started its counters. */
bool session_counts_unnoticed(const struct session *);

/* Why it has counted nothing yet, or NULL. */
const char *session_waiting(const struct session *);

/* What may be claimed of a row's window, given what session_waiting() said. */
struct count_result row_classify(
    const struct row *, const char *waiting, const struct count *);

#endif
