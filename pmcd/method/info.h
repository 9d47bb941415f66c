/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCD_METHOD_INFO_H
#define PMCD_METHOD_INFO_H

#include "rpc/conn.h"

/*
 * What a monitor wants of info, as a JSON object.  Unlike info, which has to
 * try the PMU to tell who would get it, this leaves the hardware alone.
 */
void info_summary(struct buf *, struct conn *);

#endif
