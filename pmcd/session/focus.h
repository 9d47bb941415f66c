/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A session in focus has its user's counter time moved, as it runs, towards the
 * events of those metrics that are over their thresholds.
 */

#ifndef PMCD_SESSION_FOCUS_H
#define PMCD_SESSION_FOCUS_H

#include "session/registry.h"

struct event_base;

/* It lasts until the session closes.  A second call changes nothing. */
int focus_begin(struct client_session *, struct event_base *, struct fault *);

/* Does nothing unless the session is in focus. */
void focus_end(struct client_session *);

#endif
