/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns the events of a request into a session's rows and references. */

#ifndef PMCD_CORE_JOIN_H
#define PMCD_CORE_JOIN_H

#include "core/session.h"

/* After a failure, session_close() releases what was joined. */
int join_groups(
    struct session *, const struct session_request *, struct fault *);

#endif
