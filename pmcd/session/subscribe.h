/* SPDX-License-Identifier: BSD-2-Clause */

/* Readings at an interval, which are sent or else left in a snapshot. */

#ifndef PMCD_SESSION_SUBSCRIBE_H
#define PMCD_SESSION_SUBSCRIBE_H

#include <stdbool.h>

struct conn;
struct client_session;

/* Sends each subscriber a last reading, and word of the end. */
void subscription_end_all(struct client_session *, bool shutdown);

/* Forgets a connection's subscriptions. */
void subscription_drop_all(struct conn *);

#endif
