/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What one client may see of each task that its records name, and by which
 * numbers.  Every record passes through here on its way out.
 */

#ifndef PMCD_ACCESS_SAMPLE_FILTER_H
#define PMCD_ACCESS_SAMPLE_FILTER_H

#include <sys/tree.h>

#include "core/record.h"
#include "os/peer.h"

/* The caller sets the members down to arg, and zeroes the rest. */
struct sieve {
	const struct peer *peer;
	bool kernel;	/* it may see the kernel's addresses */
	bool all_users; /* and other users' processes */
	bool mixed;	/* the target is not just tasks that it was allowed */
	size_t spare;	/* for process_scan_describe() */
	void (*emit)(struct record *, void *);
	void *arg;

	RB_HEAD(person_tree, person) people;
	struct person *last; /* that was looked up */
	size_t count;
	size_t sweep_at; /* that count */
	pid_t aliases;	 /* how many have been given out */
};

/* Emits a task's name and mappings, unless they are known or hidden. */
void sieve_introduce(struct sieve *, struct task);

/* Emits as much of a record as the client may see; of a sample, always some. */
void sieve_pass(struct sieve *, struct record *);

/* Frees all that it knows.  Tasks are looked up anew when they next appear. */
void sieve_forget(struct sieve *);

#endif
