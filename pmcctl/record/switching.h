/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * record --switch-output.  Each file is recorded by a worker, a process with a
 * session of its own.  So memory cannot grow from file to file, the next file
 * is recorded while the last gets its names, and a failure of any kind costs
 * only the time until another worker starts.
 *
 * Two workers overlap at a switch.  The old one picks an instant after all the
 * samples that it has written, and the new one keeps those from then on.
 */

#ifndef PMCCTL_RECORD_SWITCHING_H
#define PMCCTL_RECORD_SWITCHING_H

#include "pmcctl/base/options.h"
#include "pmcctl/record/boundary.h"

/* A worker calls worker_is_relieved() at least this often. */
#define WORKER_POLL_MS 100

/* What a worker knows of its part in the recording. */
struct worker {
	const struct options *options;
	char *path;	     /* of its file */
	bool may_fall_back;  /* to a private daemon */
	uint64_t size_limit; /* 0 for none */
	bool samples_all;    /* of some event, so both sessions sample the same
				ones */
	struct boundary *handover; /* in memory that all the workers share */
	int64_t began_ns;
	int control;	  /* a socket to the parent */
	int saved_stderr; /* until it begins, its own goes to the parent */
};

/*
 * Runs workers until a signal comes or the command ends, and returns pmcctl's
 * exit status.  The function records one file, and returns the worker's.
 */
int switching_run(const struct options *, int (*)(struct worker *));

/*
 * Says that the session is running, and waits for the last worker to stop.
 * Gives the boundary from which samples belong in this file.
 */
void worker_begin(struct worker *, struct boundary *from);

/* Removes old files.  Call it once the new one has its name. */
void worker_prune(const struct worker *);

/*
 * Takes the file's size.  Returns true if the worker is to stop, and gives the
 * boundary from which samples no longer belong in its file.
 */
bool worker_is_relieved(
    struct worker *, uint64_t written, struct boundary *until);

/* Says that the file takes no more samples, whatever the reason. */
void worker_end(struct worker *);

#endif
