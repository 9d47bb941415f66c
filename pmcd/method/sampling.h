/* SPDX-License-Identifier: BSD-2-Clause */

/* What session.open does for its parameter "sample". */

#ifndef PMCD_METHOD_SAMPLING_H
#define PMCD_METHOD_SAMPLING_H

#include "method/table.h"
#include "session/registry.h"
#include "session/sample_stream.h"

/* Appends the events asked for, or the default, with no check of access. */
int sampling_events(struct call *, struct event_list *);

/* As attach_open(), and gives the entry a stream, which is yet to start. */
int sampling_open(struct call *, struct session_request *, struct event_list *,
    struct client_session *);

/* Writes the member "sampling". */
void sampling_write(struct buf *, const struct client_session *);

#endif
