/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The launcher is a process that starts and times bench's commands, one at a
 * time.  Each of these functions dies if the launcher is lost.
 */

#ifndef PMCCTL_BENCH_LAUNCHER_H
#define PMCCTL_BENCH_LAUNCHER_H

#include <sys/types.h>
#include <sys/resource.h>

#include "pmcctl/bench/capture.h"

struct launcher {
	pid_t pid;
	int fd; /* readable once a released command has ended */
};

struct command_end {
	int error;  /* the errno of an exec that failed, or 0 */
	int status; /* as from wait(2) */
	struct rusage usage;
	int64_t elapsed_ns; /* from just before the exec */
};

/* Call it after signals_catch().  The commands get the capture's streams. */
void launcher_start(struct launcher *, const struct capture *);
void launcher_stop(struct launcher *);

/*
 * Makes a process that is about to execute those arguments, which must be older
 * than the launcher.  Returns its pid.
 */
pid_t launcher_hold(struct launcher *, char *const arguments[]);

/* Lets that process execute its command, or else makes it exit. */
void launcher_release(struct launcher *, bool execute);

/* Waits for its end. */
void launcher_collect(struct launcher *, struct command_end *);

#endif
