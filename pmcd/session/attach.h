/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Finds the target that a spec describes, and opens a session's counters on it.
 */

#ifndef PMCD_SESSION_ATTACH_H
#define PMCD_SESSION_ATTACH_H

#include "session/registry.h"
#include "session/spec.h"

/*
 * Checks that the spec's peer may count the target, sets cs->session, and
 * charges the owner for its descriptors.
 */
int attach_open(
    struct client_session *, const struct session_spec *, struct fault *);

/* Charges for tasks that the target has gained, before they are attached. */
int attach_recharge(struct client_session *, struct fault *);

/* Closes cs->session, releases its target, and refunds the descriptors. */
void attach_close(struct client_session *);

#endif
