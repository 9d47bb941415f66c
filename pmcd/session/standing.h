/* SPDX-License-Identifier: BSD-2-Clause */

/* The sessions that pmcd.conf declares.  One on cgroups is always a set. */

#ifndef PMCD_SESSION_STANDING_H
#define PMCD_SESSION_STANDING_H

#include "base/config.h"

struct event_base;

/* Logs each declaration that is wrong, with its line, and then returns -1. */
int standing_check(const struct config *);

/* Tells the backend what the declarations need, before any session opens. */
void standing_prepare_backend(void);

/* Opens and closes the sessions whose declarations have changed. */
void standing_apply(struct event_base *);

/* Frees the declarations, without closing their sessions. */
void standing_fini(void);

#endif
