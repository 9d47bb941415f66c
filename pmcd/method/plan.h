/* SPDX-License-Identifier: BSD-2-Clause */

/* Optional members of a reply.  Each writes a comma first, or else nothing. */

#ifndef PMCD_METHOD_PLAN_H
#define PMCD_METHOD_PLAN_H

#include "core/encoding.h"
#include "rpc/buf.h"

void plan_write_codes(struct buf *, const struct encoding *);
void plan_write_warnings(struct buf *);

#endif
