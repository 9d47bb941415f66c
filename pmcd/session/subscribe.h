/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Readings at an interval, which are sent as notifications or left in a
 * snapshot.
 */

#ifndef PMCD_SESSION_SUBSCRIBE_H
#define PMCD_SESSION_SUBSCRIBE_H

#include "session/reading_json.h"

/* A connection has one subscription to a session, which this may replace. */
int subscription_open(struct client_session *, struct conn *,
    uint64_t interval_ms, struct reading_options, struct fault *);
void subscription_close(struct client_session *, struct conn *);

/* Queues a snapshot's descriptor on the connection.  Returns its id, or 0. */
uint64_t subscription_open_snapshot(struct client_session *, struct conn *,
    uint64_t interval_ms, struct fault *);
void subscription_close_snapshot(struct conn *, uint64_t id);

/* Sends each subscriber a last reading, and then session.ended. */
void subscription_end_all(struct client_session *, bool shutdown);

/* Frees a connection's subscriptions. */
void subscription_drop_all(struct conn *);

#endif
