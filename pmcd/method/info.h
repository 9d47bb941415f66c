/* SPDX-License-Identifier: BSD-2-Clause */

/* The parts of the info method that others use. */

#ifndef PMCD_METHOD_INFO_H
#define PMCD_METHOD_INFO_H

#include <time.h>

#include "rpc/conn.h"

/* When the daemon started. */
extern time_t info_start_time;

/*
 * Writes the member "daemon" of session.list, which has what a monitor wants of
 * info.  Unlike info, it does not ask whether the PMU is free.
 */
void info_write_summary(struct buf *, struct conn *);

#endif
