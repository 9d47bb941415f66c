/* SPDX-License-Identifier: BSD-2-Clause */

/* A daemon that serves this process alone, with the user's own privileges. */

#ifndef PMCCTL_CLIENT_PRIVATE_DAEMON_H
#define PMCCTL_CLIENT_PRIVATE_DAEMON_H

#include <limits.h>

/*
 * Finds a file that came with this pmcctl: at one of the paths relative to its
 * folder, which end with NULL, or else where it was to be installed.
 */
void find_companion_file(
    char[PATH_MAX], const char *const beside[], const char *installed);

/* Starts it, and returns a socket that is connected to it. */
int private_start(void);

/* Ends it, if it was started, and waits for it.  The socket stays open. */
void private_stop(void);

/* Where this user's programs can connect to it; NULL if none is running. */
const char *private_address(void);

#endif
