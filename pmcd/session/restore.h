/* SPDX-License-Identifier: BSD-2-Clause */

/* Brings the sessions in state-dir back after a restart. */

#ifndef PMCD_SESSION_RESTORE_H
#define PMCD_SESSION_RESTORE_H

#include "session/create.h"

/*
 * Reopens users' sessions, and keeps standing ones for restore_standing().  If
 * any needs perf, it calls backend_need_perf(), which the caller must undo.
 */
void restore_all(void);

/* Whether totals that were saved under that key are still to be claimed. */
bool restore_has_standing(const char *key);

/*
 * Creates a standing session, and starts it with the totals that were saved
 * under the second key, if there are any.  It saves them under the first.
 */
struct client_session *restore_standing(struct session_spec *, const char *key,
    const char *saved_as, struct fault *);

/* Frees the saved sessions that were not claimed, and perhaps their files. */
void restore_finish(bool remove);

#endif
