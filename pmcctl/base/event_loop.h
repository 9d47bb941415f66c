/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_BASE_EVENT_LOOP_H
#define PMCCTL_BASE_EVENT_LOOP_H

#include <event2/event.h>

/* SIGINT, SIGTERM and SIGHUP end loop_run(), as loop_stop() does. */
struct event_base *loop_open(void);

/* Adds an event that lasts until exit.  The period may be NULL. */
void loop_add(int fd_or_signal, short what, const struct timeval *period,
    event_callback_fn, void *);

void loop_run(void);
void loop_stop(void);

#endif
