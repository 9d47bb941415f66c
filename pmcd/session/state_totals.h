/* SPDX-License-Identifier: BSD-2-Clause */

/* A set of totals as the bytes of a state file, with a checksum. */

#ifndef PMCD_SESSION_STATE_TOTALS_H
#define PMCD_SESSION_STATE_TOTALS_H

#include "session/state_image.h"

uint64_t totals_checksum(const void *, size_t);
size_t totals_size(size_t cells);

/* Packs one count in every stride. */
void totals_pack(uint64_t *, uint64_t serial, const struct state_status *,
    const struct count *, size_t cells, size_t stride);

/* Returns its serial number, or 0 if it is damaged or was never written. */
uint64_t totals_check(const uint64_t *, size_t cells);

/* Leaves a damaged record as it is. */
void totals_set_epoch(uint64_t *, size_t cells, uint64_t epoch);

void totals_unpack(const uint64_t *, struct state_status *, struct count *,
    size_t cells, size_t stride);

#endif
