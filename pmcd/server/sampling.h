/* SPDX-License-Identifier: BSD-2-Clause */

/* What session.open does for its parameter "sample". */

#ifndef PMCD_SERVER_SAMPLING_H
#define PMCD_SERVER_SAMPLING_H

#include "server/method.h"
#include "server/registry.h"
#include "server/stream.h"

/* Appends the events asked for, or the default, with no check of access. */
int sampling_events(struct call *, struct event_list *);

/* As attach_open(), and gives the entry a stream, which is yet to start. */
int sampling_open(struct call *, struct session_request *, struct event_list *,
    struct entry *);

/* Writes the member "sampling". */
void sampling_write(struct buf *, const struct entry *);

#endif
