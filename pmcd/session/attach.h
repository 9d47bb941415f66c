/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens a session on the target that a client described, if it may. */

#ifndef PMCD_SESSION_ATTACH_H
#define PMCD_SESSION_ATTACH_H

#include "method/table.h"
#include "session/registry.h"

/*
 * Completes the request's target, sets the entry's user, session and target,
 * and charges the user for descriptors.
 */
int attach_open(
    struct call *, struct session_request *, struct client_session *);

/* Charges for tasks that the target has gained, before they are attached. */
int attach_recharge(struct client_session *, struct fault *);

/* Closes the session and lets go of its target. */
void attach_close(struct client_session *);

#endif
