/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Counts from resource usage, for a kernel without perf events.
 *
 * Usage can be read only while a process exists, and its parent may reap it
 * first.  But a zombie's usage includes that of the children it reaped, which
 * makes up for them.  Until then the account is short, and says so.
 */

#ifndef PMCD_SOURCE_RUSAGE_USAGE_H
#define PMCD_SOURCE_RUSAGE_USAGE_H

#include "core/encoding.h"
#include "core/count.h"

enum usage_kind {
	USAGE_TIME, /* nanoseconds on a CPU */
	USAGE_MINOR_FAULTS,
	USAGE_MAJOR_FAULTS,
	USAGE_SWITCHES,
	USAGE_KINDS
};

struct usage {
	uint64_t of[USAGE_KINDS];
};

/* What a set of tasks has used. */
struct account {
	struct usage total;
	unsigned debtors; /* tasks with children that ended unread */
	uint32_t losses;  /* grows when something is missed for good */
};

/* One task's part in an account. */
struct spender {
	struct usage last;   /* its own, as last read */
	struct usage reaped; /* what its ended children were charged */
	bool complete;	     /* all its children are in the account */
	bool owes;
};

/* A reading of a live task. */
void account_charge(struct account *, struct spender *, const struct usage *);

/*
 * A task has ended, and its usage with its reaped children's is final, or NULL
 * if that is gone.  Of the time, children_ns was theirs.  The parent is NULL
 * unless it is in the account.
 */
void account_settle(struct account *, struct spender *, struct spender *parent,
    const struct usage *final, uint64_t children_ns);

/* Makes one event's tally from an account, over the stretches that it runs. */
struct meter {
	unsigned kinds; /* a bit for each that the event adds up */
	struct usage mark;
	uint32_t losses;
	struct count tally;
};

/* Sets a meter up.  Returns why usage does not give that event, or NULL. */
const char *meter_init(struct meter *, const struct encoding *, bool on_tasks);

/* Catches up with an account, and counts the difference if it was running. */
void meter_update(struct meter *, const struct account *, bool running);

#endif
