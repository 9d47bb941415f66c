/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Decides what one client may see of a sampling session's records, and gives
 * tasks the numbers that they have in the client's namespace.  Every record
 * passes through here on its way out.
 */

#ifndef PMCD_ACCESS_SAMPLE_FILTER_H
#define PMCD_ACCESS_SAMPLE_FILTER_H

#include <sys/tree.h>

#include "access/sample_cgroups.h"
#include "core/record.h"
#include "os/peer.h"

struct sample_filter {
	/* The caller sets these, and zeroes the rest. */
	const struct peer *peer;
	bool kernel;	/* the client may see kernel addresses */
	bool all_users; /* the client may see other users' processes */
	bool mixed;	/* the target may include tasks that were not checked */
	size_t spare;	/* the budget for process_scan_describe() */
	uint64_t now;	/* no record that is being given is later than this */
	struct sample_cgroups *cgroups; /* NULL unless the client wants them */
	void (*emit)(struct record *, void *);
	void *arg;
	bool dropped; /* emit() says whether it had no room for the record */

	RB_HEAD(task_tree, known_task) tasks;
	struct known_task *last; /* the last one looked up */
	size_t count;
	size_t sweep_at; /* the count at which ended tasks are removed */
	pid_t aliases;	 /* how many stand-in numbers have been given out */
};

/* Emits a task's name and mappings, unless they are hidden or already sent. */
void filter_describe_task(struct sample_filter *, struct task);

/*
 * Emits as much of a record as the client may see.  A sample is always emitted,
 * if only with its time and CPU.
 */
void filter_record(struct sample_filter *, const struct record *);

/* Frees all that it knows.  Tasks are looked up again when they next appear. */
void filter_forget_tasks(struct sample_filter *);

#endif
