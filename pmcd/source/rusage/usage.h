/* SPDX-License-Identifier: BSD-2-Clause */

/* Counts that are derived from the resource usage of tasks. */

#ifndef PMCD_SOURCE_RUSAGE_USAGE_H
#define PMCD_SOURCE_RUSAGE_USAGE_H

#include "core/count.h"
#include "core/encoding.h"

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

/* An account holds what a set of tasks has used. */
struct account {
	struct usage total;
	unsigned incomplete; /* tasks whose children ended before being read */
	uint32_t losses;     /* grows when something is missed for good */
};

/* One task's contribution to an account. */
struct task_usage {
	struct usage last;   /* its own, as last read */
	struct usage reaped; /* what its ended children were charged */
	bool all_children_tracked;
	bool has_unread_children;
};

/* Adds what a live task has used since it was last read. */
void account_update(
    struct account *, struct task_usage *, const struct usage *);

/*
 * Accounts for a task that has ended.  final is its usage together with its
 * reaped children's, or NULL if that could not be read, and children_ns is
 * their part of the time.  parent is NULL unless it is in the account.
 */
void account_task_exit(struct account *, struct task_usage *,
    struct task_usage *parent, const struct usage *final, uint64_t children_ns);

/* One event's count, which follows an account while the event runs. */
struct usage_count {
	unsigned kinds; /* a bit for each that the event adds up */
	struct usage baseline;
	uint32_t losses;
	struct count count;
};

/* Returns NULL, or why resource usage cannot count that event. */
const char *usage_count_init(
    struct usage_count *, const struct encoding *, bool on_tasks);

/* Catches up with an account, and counts the difference if it was running. */
void usage_count_update(
    struct usage_count *, const struct account *, bool running);

#endif
