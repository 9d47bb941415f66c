/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_TRACE_ON_OFF_H
#define PMCCTL_TRACE_ON_OFF_H

#include <stdbool.h>
#include <stddef.h>

struct on_off {
	int commands, acks; /* or -1 */
	char word[16];
	size_t len;
};

/* Takes "fifo:COMMANDS[,ACKS]" or NULL, and dies if they cannot be opened. */
void on_off_open(struct on_off *, const char *);

/* To be called once the command has been forked. */
void on_off_catch_signals(void);

/* Calls back for each request that has come, and then acknowledges it. */
void on_off_serve(struct on_off *, void (*)(void *, bool on), void *);

#endif
