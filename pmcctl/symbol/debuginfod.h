/* SPDX-License-Identifier: BSD-2-Clause */

/* Fetches debug files by build id from the servers in DEBUGINFOD_URLS. */

#ifndef PMCCTL_SYMBOL_DEBUGINFOD_H
#define PMCCTL_SYMBOL_DEBUGINFOD_H

#include <stdbool.h>

/* Whether the user has named a server.  If not, none is ever contacted. */
bool debug_server_wanted(void);

/*
 * Returns a descriptor of what a server sent, which the caller must check, or
 * -1.  It complains once if the servers cannot be used.
 */
int debug_server_fetch(const char *build_id);

#endif
