/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Opens suspended event groups again.  Whatever cannot be opened is tried once
 * a second, and its rows are partial meanwhile.
 */

#ifndef SESSION_REOPEN_H
#define SESSION_REOPEN_H

#include "session/registry.h"

int reopen_init(struct event_base *);
void reopen_fini(void);

/* Takes one of a session's groups from its source. */
void reopen_suspend(struct event_group *, const char *cause);

/*
 * Opens a session's suspended groups.  On tasks that only begins the work, for
 * attach_step() to finish.  With search, it looks for missed tasks as well.
 */
int reopen_session(struct client_session *, bool search, struct fault *);

/* Whether any of a session's groups is without a source. */
bool reopen_is_needed(const struct session *);

/*
 * Opens every suspended group at once, the hardware ones on the given source.
 * It carries on after a failure, and reports the last one.
 */
int reopen_all(const struct source *hardware, struct fault *);

#endif
