/* SPDX-License-Identifier: BSD-2-Clause */

/* Readings at an interval, which are sent or else left in a snapshot. */

#ifndef PMCD_SERVER_SUBSCRIBE_H
#define PMCD_SERVER_SUBSCRIBE_H

#include <stdbool.h>

struct conn;
struct entry;

/* Sends each subscriber a last reading, and word of the end. */
void subscription_end_all(struct entry *, bool shutdown);

/* Forgets a connection's subscriptions. */
void subscription_drop_all(struct conn *);

#endif
