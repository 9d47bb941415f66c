/* SPDX-License-Identifier: BSD-2-Clause */

/* The parts of session.list that counters.list shares. */

#ifndef PMCD_METHOD_SESSION_LIST_H
#define PMCD_METHOD_SESSION_LIST_H

#include "method/table.h"
#include "session/registry.h"

/*
 * Writes the members that identify a session, or else only that it is another
 * user's.  Returns whether the reader may see it.
 */
bool list_write_identity(
    struct buf *, const struct client_session *, const struct conn *reader);

/* Writes the names of a session's rows: all, or those with that reference. */
void list_write_events(
    struct buf *, const struct session *, const struct group_ref *);

#endif
