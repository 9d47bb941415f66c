/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A snapshot: memory that snapshot.open passes to a client, in which the daemon
 * keeps a session's latest totals.  Only the daemon can write to it.
 *
 * It is all 64-bit words in the machine's byte order: a head, and two banks.  A
 * bank is a moment, and then a row for each event.  The daemon fills the bank
 * that is not in use, and then advances the sequence.  To read:
 *
 *  1. Load the status, and then the sequence, each with acquire ordering.
 *  2. Copy what is wanted from the bank whose number is the sequence modulo 2.
 *  3. After an acquire fence, load the sequence again.  If it has changed, the
 *     copy may be torn; go back to 1.
 *
 * Neither side waits for the other.  A reader goes round again only because a
 * whole new bank has appeared, and a daemon that dies in the middle of a write
 * leaves the bank in use as it was.
 *
 * Version 1 is fixed.  A later one will go only to clients that ask for it.
 */

#ifndef PROTO_SNAPSHOT_H
#define PROTO_SNAPSHOT_H

#include <stddef.h>
#include <stdint.h>

#define SNAPSHOT_VERSION 1

/* Any but the first is final, and is stored after the last bank. */
enum snapshot_status {
	SNAPSHOT_LIVE,
	SNAPSHOT_EXITED,  /* the target has ended */
	SNAPSHOT_CLOSED,  /* the session has been closed */
	SNAPSHOT_DROPPED, /* by snapshot.close, a hangup or a shutdown */
};

/* Times are on the daemon's CLOCK_MONOTONIC. */
struct snapshot_head {
	uint64_t version;
	uint64_t id; /* as in the reply */
	uint64_t nrows;
	uint64_t opened_ns; /* between the request and the reply */
	uint64_t status;
	uint64_t sequence;
	uint64_t due_ns; /* past this, the daemon has died or stalled */
	uint64_t unused;
};

/* The members of these two mean what they do in the result of session.read. */
struct snapshot_moment {
	uint64_t time_ns, epoch, elapsed_ns, gap_ns;
	uint64_t running; /* 0 or 1 */
};

#define SNAPSHOT_NULL UINT64_MAX

struct snapshot_row {
	/* From 0: exact, estimated, partial, uncounted, unsupported. */
	uint64_t state;
	uint64_t value, low, high; /* or SNAPSHOT_NULL */
	uint64_t raw, enabled_ns, running_ns;
};

struct snapshot_bank {
	struct snapshot_moment moment;
	struct snapshot_row rows[];
};

/* Returns where a bank starts.  For bank 2, that is the size of the whole. */
static inline size_t
snapshot_offset(size_t nrows, uint64_t bank)
{
	size_t size =
	    sizeof(struct snapshot_bank) + nrows * sizeof(struct snapshot_row);

	return (sizeof(struct snapshot_head) + bank * size);
}

#endif
