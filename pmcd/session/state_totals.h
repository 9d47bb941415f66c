/* SPDX-License-Identifier: BSD-2-Clause */

/* A set of totals as the bytes of a state file, with a checksum. */

#ifndef PMCD_SESSION_STATE_TOTALS_H
#define PMCD_SESSION_STATE_TOTALS_H

#include "session/state_file.h"

uint64_t record_checksum(const void *, size_t);
size_t record_size(size_t cells);

/* The cells are every stride'th tally. */
void record_pack(uint64_t *, uint64_t serial, const struct state_mark *,
    const struct count *, size_t cells, size_t stride);

/* Returns its serial number, or 0 if it is damaged or was never written. */
uint64_t record_check(const uint64_t *, size_t cells);

void record_unpack(const uint64_t *, struct state_mark *, struct count *,
    size_t cells, size_t stride);

#endif
