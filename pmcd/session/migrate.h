/* SPDX-License-Identifier: BSD-2-Clause */

/* Moves live sessions to the other source of hardware counters. */

#ifndef PMCD_SESSION_MIGRATE_H
#define PMCD_SESSION_MIGRATE_H

#include "session/registry.h"

/* From now on, sessions leave the module when perf or a request needs that. */
void migrate_init(void);

/* Has the module give way to perf, or keep it out, as the backend now says. */
void migrate_follow_config(void);

/* Sets the backend.  If that fails, the sessions stay where they were. */
int migrate_set_backend(enum backend, struct fault *);

#endif
