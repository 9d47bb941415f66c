/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A census looks at the target's threads many times a second.  It adds up the
 * scheduler's times for those that it sees, and samples their states.
 */

#ifndef PMCCTL_EXPLAIN_CENSUS_H
#define PMCCTL_EXPLAIN_CENSUS_H

#include "pmcctl/base/hash_table.h"
#include "pmcctl/base/options.h"
#include "pmcctl/explain/os_threads.h"

struct census {
	struct thread_times seen; /* since the first look */

	/* Nanoseconds, as the samples have them. */
	double runnable;	/* summed over threads */
	double active;		/* in which any thread was runnable */
	double uninterruptible; /* in which none was, and one was so */
	double sleeping;	/* the rest */

	int64_t due; /* the monotonic time of the next look */

	/* Its own. */
	const struct options *options;
	pid_t command;
	uint64_t started; /* when pmcctl did, as struct os_thread has it */
	struct hash_table threads;
	unsigned looks;
	int64_t looked_at;
	unsigned short seed[3];
};

/* Takes the first look.  The command is the target unless one was named. */
void census_begin(struct census *, const struct options *, pid_t command);
void census_look(struct census *);
void census_free(struct census *);

#endif
