/* SPDX-License-Identifier: BSD-2-Clause */

/* The parts of the session methods that other methods share. */

#ifndef PMCD_METHOD_SESSION_H
#define PMCD_METHOD_SESSION_H

#include "method/table.h"
#include "session/create.h"

/*
 * Creates the session that the parameters describe, and sets call->cs.  Call
 * session_end_prefetch() afterwards.  It may return CALL_AGAIN, as may the
 * next.
 */
int method_create_session(struct call *, bool granted);

/*
 * Calls the handler once call->cs has been read, which takes many steps if it
 * is on many threads.
 */
int method_with_counts(struct call *, int (*handler)(struct call *));

/* Writes the member "sampling", which gives each event's rate and losses. */
void method_write_sampling(struct buf *, const struct client_session *);

/*
 * If a new session has stack copies, adds their size to the result, and passes
 * their memory unless the result has failed.
 */
int method_pass_copies(struct call *);

#endif
