/* SPDX-License-Identifier: BSD-2-Clause */

/* Brings the sessions in state-dir back after a restart. */

#ifndef PMCD_SESSION_RESTORE_H
#define PMCD_SESSION_RESTORE_H

#include "session/create.h"

/*
 * Reopens users' sessions, and keeps those with keys to be claimed.  If
 * any needs perf, it calls backend_need_perf(), which the caller must undo.
 */
void restore_all(void);

struct state;

/* Claims what was saved under a key.  Returns NULL if there is nothing. */
struct state *restore_take(const char *key);

/*
 * Offers each session of this boot whose key starts with the prefix and a
 * blank, with the rest of its key.  The callback returns whether it takes it.
 */
void restore_offer(const char *prefix,
    bool (*claim)(void *, const char *key, struct state *), void *arg);

/* Frees what was claimed, and perhaps removes its file.  It takes NULL. */
void restore_release(struct state *, bool remove);

/* Creates a stopped session, with the id and the totals of any saved one. */
struct client_session *restore_create(
    struct session_spec *, const struct state *, struct fault *);

/* Creates and starts a standing session, to be saved under the spec's key. */
struct client_session *restore_standing(struct session_spec *, struct fault *);

/* Frees the saved sessions that were not claimed, and perhaps their files. */
void restore_finish(bool remove);

#endif
