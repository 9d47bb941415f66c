/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What a worker and its parent say to each other.  A message is one of these or
 * a monotonic time, in this order:
 *
 *	worker	READY or READY_ALONE
 *	parent	the time from which it is to keep samples
 *	worker	FULL, if its file has reached the size for a switch
 *	parent	the latest time until which it may keep them
 *	worker	the time until which it does
 *
 * Either may hang up instead, which the other takes as MESSAGE_END.
 */

#ifndef PMCCTL_RECORD_SWITCHING_MESSAGES_H
#define PMCCTL_RECORD_SWITCHING_MESSAGES_H

#include <stdint.h>

enum {
	MESSAGE_END = 0,
	MESSAGE_NONE = -1, /* nothing has come yet */
	MESSAGE_READY = -2,
	MESSAGE_READY_ALONE = -3, /* on a private daemon */
	MESSAGE_FULL = -4
};

/* A message to a process that has gone is dropped. */
void message_send(int fd, int64_t);

/* Takes the flags of recv(2). */
int64_t message_receive(int fd, int flags);

#endif
