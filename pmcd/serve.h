/* SPDX-License-Identifier: BSD-2-Clause */

/* The daemon's event loop, from the moment that it has its socket. */

#ifndef PMCD_SERVE_H
#define PMCD_SERVE_H

#include "base/config.h"

/* Call this first.  It checks the events in the settings, and logs mistakes. */
int serve_check(void);

/* Serves the listening socket, or else the one given connection. */
int serve_prepare(const struct config_origin *, int connection, struct fault *);

/* Returns at SIGTERM, or when the one connection closes. */
int serve_run(void);
void serve_finish(void);

#endif
