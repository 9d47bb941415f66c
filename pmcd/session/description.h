/* SPDX-License-Identifier: BSD-2-Clause */

/* The part of a state file that says what its session is. */

#ifndef PMCD_SESSION_DESCRIPTION_H
#define PMCD_SESSION_DESCRIPTION_H

#include "session/registry.h"

/*
 * Returns JSON text to be freed, or NULL if memory ran out.  A client's session
 * has parameters and a peer, and a standing one or a member of a cgroup set
 * has a key instead.
 */
char *description_write(const struct client_session *, json_t *params,
    const struct peer *, const char *key);

/* The same for a saved session, whose tasks or CPUs may have changed. */
char *description_update(const struct client_session *);

/* Replaces the text with one that has the tasks of an older description. */
char *description_keep_tasks(char *, json_t *old);

/* Identifies this boot of the machine. */
const char *description_boot(void);

#endif
