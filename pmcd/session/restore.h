/* SPDX-License-Identifier: BSD-2-Clause */

/* Brings the sessions in state-dir back after a restart. */

#ifndef PMCD_SESSION_RESTORE_H
#define PMCD_SESSION_RESTORE_H

#include "session/errand.h"

/*
 * Reopens users' sessions, and keeps standing ones for revive_standing().  If
 * any needs perf, it calls backend_need_perf(), which the caller must undo.
 */
void revive_all(void);

/*
 * Opens a standing session, stopped, and starts it with the totals that were
 * saved under that key, if any.
 */
struct client_session *revive_standing(
    struct errand, json_t *params, const char *key, struct fault *);

/* Lets go of what nobody has asked for, and removes its files if told to. */
void revive_finish(bool remove);

#endif
