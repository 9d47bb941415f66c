/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The kernel's PMUs and the names of their events.  A server has a hundred
 * PMUs and a request may have a thousand names, so one reading serves a second.
 */

#ifndef PMCD_EVENTS_ROSTER_H
#define PMCD_EVENTS_ROSTER_H

#include "events/tree.h"

struct roster {
	struct string_list pmus;
	struct string_list *events; /* of each PMU */
};

/* It lasts until the next call.  NULL, with errno set, if it cannot be read. */
const struct roster *roster_get(void);

#endif
