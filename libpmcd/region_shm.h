/* SPDX-License-Identifier: BSD-2-Clause */

/* The library's side of the region table in proto/region_shm.h. */

#ifndef LIBPMCD_REGION_SHM_H
#define LIBPMCD_REGION_SHM_H

#include "pmcd.h"
#include "proto/region_shm.h"

/* Call this once, first.  Returns false unless run under pmcctl stat. */
bool libpmcd_shm_init(void);

/* Returns a copy of the table's head, whose strings are sure to end. */
const struct region_shm_head *libpmcd_shm_settings(void);

/* Returns a blank entry and its index, or NULL if the table is full. */
struct region_shm_entry *libpmcd_shm_new_entry(uint32_t *index);
void libpmcd_shm_publish(struct region_shm_entry *, enum region_shm_kind);
void libpmcd_shm_count_lost(void);

#endif
