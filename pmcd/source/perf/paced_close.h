/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Closes descriptors a few at a time, so that ending a large session keeps no
 * client waiting.
 */

#ifndef PMCD_SOURCE_PERF_PACED_CLOSE_H
#define PMCD_SOURCE_PERF_PACED_CLOSE_H

#include <stddef.h>

struct event_base;

int paced_close_init(struct event_base *);
void paced_close_fini(void);

/* The first few of one request are closed at once. */
void paced_close(const int *fds, size_t count);

/* Closes all that are waiting. */
void paced_close_finish(void);

#endif
