/* SPDX-License-Identifier: BSD-2-Clause */

/* The daemon's socket. */

#ifndef PMCD_RPC_LISTEN_H
#define PMCD_RPC_LISTEN_H

#include "base/fault.h"

struct event_base;

/* Replaces a stale socket, but neither a live one nor any other file. */
int listen_open(const char *path, struct fault *);

/*
 * Uses a non-blocking, listening socket instead.  Only the daemon's own user
 * may connect to it.
 */
void listen_adopt(int fd);

/* Does nothing if there is no socket. */
int listen_start(struct event_base *, struct fault *);

/* Removes the socket, unless another daemon has replaced it. */
void listen_close(void);

#endif
