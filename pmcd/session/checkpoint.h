/* SPDX-License-Identifier: BSD-2-Clause */

/* Looks in on named sessions now and then: saves them, and stops idle ones. */

#ifndef PMCD_SESSION_CHECKPOINT_H
#define PMCD_SESSION_CHECKPOINT_H

struct event_base;

/* Returns -1 if memory ran out. */
int upkeep_init(struct event_base *);
void upkeep_fini(void);

/* For when a named session starts, or the settings change. */
void upkeep_wake(void);

#endif
