/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_CLIENT_ON_OFF_H
#define PMCCTL_CLIENT_ON_OFF_H

#include <stdint.h>

#include "pmcctl/base/options.h"

struct on_off {
	int commands, acks; /* or -1 */
	char word[128];
	size_t len;
	bool like_perf; /* it also takes "stop", and a NUL follows each ack */
	bool stopped;	/* that request has come */

	/* The times of --delay in milliseconds: on, off, on and so forth. */
	int *times;
	size_t ntimes, next;
	int64_t start_ns;
};

/* Takes --control and --delay, and dies if they are wrong. */
void on_off_open(struct on_off *, const struct options *);
void on_off_close(struct on_off *);

/* To be called once the command has been forked. */
void on_off_catch_signals(void);

/* Starts the clock of --delay, anew for each run. */
void on_off_begin(struct on_off *);

/* Returns the monotonic time of the next switch by --delay, or NEVER. */
int64_t on_off_deadline(const struct on_off *);

/* Under the name perf, tells of a switch as perf does. */
void on_off_announce(const struct options *, bool on);

/* Calls back for each switch that is due, and acknowledges each request. */
void on_off_serve(struct on_off *, void (*)(void *, bool on), void *);

#endif
