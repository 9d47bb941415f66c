/* SPDX-License-Identifier: BSD-2-Clause */

/* Moves live sessions to the other source of hardware counters. */

#ifndef PMCD_SESSION_MIGRATE_H
#define PMCD_SESSION_MIGRATE_H

#include "session/registry.h"

/* Sets the backend.  If that fails, the sessions stay where they were. */
int migrate_set_backend(enum backend, struct fault *);

#endif
