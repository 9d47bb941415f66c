/* SPDX-License-Identifier: BSD-2-Clause */

/* A connection's I/O loop.  The caller holds the lock. */

#ifndef LIBPMCD_IO_H
#define LIBPMCD_IO_H

#include "libpmcd/connection.h"

/* Sends what the socket will take now. */
void libpmcd_io_flush(struct pmcd *);

/*
 * Waits until the pointer is set to a message, the time is up or the connection
 * breaks.  A negative timeout means for ever.
 */
void libpmcd_io_wait(struct pmcd *, struct pmcd_message *const *, int ms);

void libpmcd_inbox_remove(struct pmcd *, struct pmcd_message *);

#endif
