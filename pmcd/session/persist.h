/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Keeps named sessions in state-dir.  Their totals are saved before anyone is
 * shown them, so no total that was reported can fall across a restart.
 * None of these functions waits for the disk.
 */

#ifndef PMCD_SESSION_PERSIST_H
#define PMCD_SESSION_PERSIST_H

#include "session/reading.h"
#include "session/state_writer.h"

/*
 * Starts to save a session, or gives it a new description because its tasks or
 * CPUs have changed.  It frees the description, which is NULL if memory ran
 * out.
 */
void persist_begin(struct client_session *, char *description);

/* Returns NULL for a session that is not saved. */
const char *persist_description(const struct client_session *);

/* These do nothing for a session that is not saved. */
void persist_save(struct client_session *, const struct reading *);
void persist_checkpoint(struct client_session *);

/* Stops saving it.  Its file stays only if the daemon is shutting down. */
void persist_end(struct client_session *, bool shutdown);

/* How many sessions could not be saved at the last attempt. */
unsigned persist_unsaved(void);

#endif
