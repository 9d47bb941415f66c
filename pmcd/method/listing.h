/* SPDX-License-Identifier: BSD-2-Clause */

/* Showing sessions and counters, as far as each caller may see them. */

#ifndef PMCD_METHOD_LISTING_H
#define PMCD_METHOD_LISTING_H

#include "method/table.h"
#include "session/registry.h"

/*
 * Adds a session to a counter's clients.  If the counter's event has been
 * named, a hidden session is left out, since its presence would tell what it
 * counts.
 */
void listing_client(
    struct call *, const struct client_session *, bool named, bool *any);

/* If a call failed as busy, names the sessions to blame in its fault. */
void listing_blame(struct call *);

/* Adds "hardware" to counters.list, if the module can have the PMU. */
void listing_hardware(struct call *);

#endif
