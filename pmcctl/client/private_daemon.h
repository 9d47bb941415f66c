/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_CLIENT_PRIVATE_DAEMON_H
#define PMCCTL_CLIENT_PRIVATE_DAEMON_H

#include <limits.h>

/*
 * Finds a file that came with this pmcctl: at one of the paths relative to its
 * folder, which end with NULL, or else where it was to be installed.
 */
void find_companion_file(
    char[PATH_MAX], const char *const beside[], const char *installed);

/*
 * Starts the daemon, and returns a socket that is connected to it.  If that
 * fails, the message begins with the given reason for needing one.
 */
int private_start(const char *why);

/* Ends the daemon, if one was started, and waits.  The socket stays open. */
void private_stop(void);

/* Ends a private daemon that is stuck.  A signal handler may call this. */
void private_kill(void);

/* Returns the address for this user's programs, or NULL if none is running. */
const char *private_address(void);

#endif
