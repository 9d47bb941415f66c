/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Keeps named sessions in state-dir.  Their totals are saved before anyone is
 * shown them, so no total that was reported can fall across a restart.
 */

#ifndef PMCD_SERVER_PERSIST_H
#define PMCD_SERVER_PERSIST_H

#include "server/reading.h"
#include "state/file.h"

/*
 * Starts to keep a session that was opened with these parameters by this peer.
 * A standing session is known by a key instead, and has neither.
 */
void persist_begin(
    struct entry *, json_t *params, const struct peer *, const char *key);

/* These do nothing for a session that is not kept. */
void persist_save(struct entry *, const struct reading *);
void persist_checkpoint(struct entry *);

/* Stops keeping it.  Its file stays only if the daemon is shutting down. */
void persist_end(struct entry *, bool shutdown);

/* Identifies this boot of the machine. */
const char *persist_boot(void);

#endif
