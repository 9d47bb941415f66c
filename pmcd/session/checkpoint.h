/* SPDX-License-Identifier: BSD-2-Clause */

/* A timer that saves named sessions, and stops idle ones. */

#ifndef PMCD_SESSION_CHECKPOINT_H
#define PMCD_SESSION_CHECKPOINT_H

struct event_base;

/* Returns -1 if memory ran out. */
int checkpoint_init(struct event_base *);
void checkpoint_fini(void);

/* Call this when a named session starts, or the settings change. */
void checkpoint_schedule(void);

#endif
