/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes a sampler's records as the protocol has them. */

#ifndef PMCD_SESSION_RECORD_JSON_H
#define PMCD_SESSION_RECORD_JSON_H

#include "core/sampler.h"
#include "rpc/buf.h"

/* Writes a record as an element of session.records. */
void record_write(struct buf *, const struct record *);

#endif
