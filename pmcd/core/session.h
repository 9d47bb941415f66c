/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A session is one client's events on a target.  It holds references to event
 * groups and remembers their counts when it joined, so nothing that it does
 * shows in another session.
 */

#ifndef PMCD_CORE_SESSION_H
#define PMCD_CORE_SESSION_H

#include "core/event_group.h"
#include "core/event_list.h"
#include "core/remainder.h"

enum session_start {
	START_NOW,
	START_MANUAL,
	START_EXEC
};

struct row {
	char *name;
	char *unsupported;     /* why, or NULL */
	struct group_ref *ref; /* NULL unless it has a counter */
	struct cpus *cpus;     /* if it counts on fewer than the target's */
	unsigned member;       /* of the group */
	unsigned group;
	uint64_t checked_at; /* its coverage has been checked up to then */
	bool is_duration;
	unsigned instances; /* as in struct event_spec, */
	char *sum_name;	    /* and so is this */
	bool narrowed;
	char unit[sizeof(((struct event_spec *)0)->unit)];
	double scale;
};

/*
 * An array of counts has `width` of them for each row: the total, and then, if
 * they are kept, one for each CPU of the target.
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
	bool released; /* it has no groups, and its totals are final */
	bool emptied;  /* and it has counted nothing since the last reset */
	uint64_t epoch;
	uint64_t ended_at;  /* when the last task ended, or 0 */
	uint64_t timed_at;  /* of the last reading */
	bool paused;	    /* its clock stands still, although it may count */
	uint64_t paused_at; /* when that last changed */

	/*
	 * While the session runs, these are the time and the counts at which
	 * its totals were zero.  While it is stopped, they are the totals
	 * themselves.
	 */
	uint64_t clock;
	struct count *baselines;

	struct count *laps; /* the totals at the last lap, or NULL */

	/* Unless NULL, each row shows one of these in place of its total. */
	struct remainder *remainders;
};

struct session_request {
	uid_t user;
	const struct event_list *events;
	struct target target; /* the caller's, and must outlive the session */
	enum session_start start;
	bool per_cpu;

	/*
	 * Unless NULL, the user's count of descriptors.  It goes up for each
	 * shared instance that the user comes to hold, and down when the user's
	 * last session lets go of that instance.
	 */
	uint64_t *shared_descriptors;

	const struct source *hardware; /* for EVENT_CORE */
	const struct source *software; /* for the rest */
};

struct session *session_open(
    const struct session_request *, uint64_t now, struct fault *);
void session_close(struct session *);

/*
 * Starts a session that was opened as START_MANUAL in the way that was meant.
 */
int session_begin(
    struct session *, enum session_start, uint64_t now, struct fault *);

int session_start(struct session *, uint64_t now, struct fault *);
void session_stop(struct session *, uint64_t now);
void session_reset(struct session *, uint64_t now);

/*
 * Tells the session when its tasks first executed a program and when the last
 * one ended.  Either time is 0 if that has not happened.
 */
void session_notice(struct session *, uint64_t exec_at, uint64_t ended_at);

/* Keeps the time for which a target does not exist out of the elapsed time. */
void session_pause_clock(struct session *, bool paused, uint64_t now);

/* Takes the final totals, and lets go of the event groups for good. */
void session_release(struct session *);

/* Stops a released session for good, with a gap, as its target lives on. */
void session_abandon(struct session *, const char *cause, uint64_t now);

/* Makes every row partial until the next reset. */
void session_mark_gap(struct session *, const char *cause);

/* Extends a session on all CPUs to one that has come online. */
int session_add_cpu(struct session *, int cpu, struct fault *);

/*
 * Does a small part of reading a session on many tasks, and returns true once
 * it is all read.  Until session_end_prefetch(), the session then uses those
 * counts instead of reading again.
 */
bool session_prefetch(struct session *, struct prefetch *);
void session_end_prefetch(struct session *);

/* What a session did before the daemon restarted. */
struct session_past {
	uint64_t epoch;
	uint64_t elapsed_ns;
	uint64_t ended_at;
	bool begun;
};

/*
 * Gives a past to a session that has never been started.  Returns its array of
 * totals, for the caller to fill in.
 */
struct count *session_restore(struct session *, struct session_past);

/* The end of its tasks will not be dated before a reading that was reported. */
void session_note_reading(struct session *, uint64_t time_ns);

/* Makes room for a lap.  Returns -1 if memory ran out. */
int session_prepare_lap(struct session *);

/* The next lap starts from these totals, which have the session's width. */
void session_end_lap(struct session *, const struct count *);

uint64_t session_elapsed(const struct session *, uint64_t now);

/*
 * Gives one row's totals, with a gap wherever there is no evidence that it was
 * counted.  The width is 1 or the session's own.
 */
void session_read(struct session *, unsigned row, uint64_t now, struct count *,
    unsigned width);

/* Gives the total of a row's counters, even if the row shows a remainder. */
struct count session_read_whole(struct session *, unsigned row);

/* Whether all its groups have been read in this generation. */
bool session_is_read(const struct session *);

/*
 * Whether its counters have started at an exec of which it has not been told.
 */
bool session_counts_unnoticed(struct session *);

/* Why it has counted nothing yet, or NULL. */
const char *session_waiting(const struct session *);

/* Gives a row's state and bounds.  waiting is from session_waiting(). */
struct count_result row_classify(
    const struct row *, const char *waiting, const struct count *);

#endif
