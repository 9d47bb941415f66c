/* SPDX-License-Identifier: BSD-2-Clause */

/* The parts of session.open that other methods share. */

#ifndef PMCD_METHOD_SESSION_H
#define PMCD_METHOD_SESSION_H

#include "method/table.h"
#include "session/create.h"

/* Creates the session that the parameters describe, and sets call->cs. */
int method_create_session(struct call *, bool granted);

/* Writes the member "sampling", which gives each event's rate and losses. */
void method_write_sampling(struct buf *, const struct client_session *);

#endif
