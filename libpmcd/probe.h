/* SPDX-License-Identifier: BSD-2-Clause */

/* What a thread needs to measure regions: the board, and its own counters. */

#ifndef LIBPMCD_PROBE_H
#define LIBPMCD_PROBE_H

#include "pmcd.h"
#include "proto/region_shm.h"

struct probe {
	struct pmcd_self *self;
	unsigned columns; /* 1 once there are no counters to read */
	struct region_shm_thread *sheet;
};

/* Once, before the rest.  False unless the program runs under pmcctl stat. */
bool libpmcd_probe_init(void);

/* A blank card and its index, or NULL if the board is full. */
struct region_shm_entry *libpmcd_probe_card(uint32_t *index);
void libpmcd_probe_publish(struct region_shm_entry *, enum region_shm_kind);
void libpmcd_probe_count_lost(void);

/* Without counters, the probe measures time and its sheet says why. */
void libpmcd_probe_open(struct probe *, struct region_shm_thread *);
void libpmcd_probe_close(struct probe *);

/* Gives the counters up, for the reason in the thread's last error. */
void libpmcd_probe_fail(struct probe *);

#endif
