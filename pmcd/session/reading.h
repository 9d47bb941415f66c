/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Readings: taking one, as fresh as its reader may have it, and writing it. The
 * JSON is written directly, because readings are most of the traffic.
 */

#ifndef PMCD_SESSION_READING_H
#define PMCD_SESSION_READING_H

#include "method/table.h"
#include "session/registry.h"

/* A session at one moment.  Its tallies are laid out as the session's are. */
struct reading {
	uint64_t time_ns;
	uint64_t epoch;
	uint64_t elapsed_ns;
	uint64_t gap_ns;
	const char *waiting;
	bool idle;
	bool running;
	bool exited;
	unsigned width;
	struct count counts[];
};

struct reading_options {
	bool per_cpu;
	bool lap;
};

/* The cause of a gap that a reading completes with the gap's length. */
extern const char reading_restart_gap[];

/* The totals now, saved if the session is kept.  NULL if memory ran out. */
struct reading *reading_take(struct client_session *, unsigned width);

/*
 * The same, as fresh as that reader may have them, and perhaps wider. Give it
 * back with reading_put().
 */
struct reading *reading_get(
    struct client_session *, const struct conn *, unsigned width);
void reading_put(const struct client_session *, struct reading *);

/* Names the cgroup of a row or metric, if the session is a family's member. */
void reading_label(
    struct buf *, const struct client_session *, const struct reading *);

/* From a call's parameters, if its session can give what they ask. */
int reading_choose(struct call *, struct reading_options *);

/*
 * Writes the members of a reading, without braces, as fresh as that reader may
 * have it.  Returns whether it is the last, because the target has exited.
 */
bool reading_write(struct buf *, struct client_session *,
    const struct conn *reader, struct reading_options);

#endif
