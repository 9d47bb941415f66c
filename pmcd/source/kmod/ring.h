/* SPDX-License-Identifier: BSD-2-Clause */

/* The rings in which the module logs, one for each CPU. */

#ifndef PMCD_SOURCE_KMOD_RING_H
#define PMCD_SOURCE_KMOD_RING_H

#include <stdbool.h>

#include "core/cpus.h"
#include "base/fault.h"
#include "kmod/abi.h"

#define RING_FOR_SLICES (128 << 10) /* over a second of the shortest */
#define RING_FOR_SAMPLES (1 << 20)

/* Gives one to each known CPU that has none yet, of whatever size. */
int ring_open_all(uint32_t size, struct fault *);
void ring_close_all(void);

/* The CPUs that have one. */
const struct cpus *ring_cpus(void);

/* Whether any is filling up, and should not wait for the timer. */
bool ring_is_urgent(void);

/* How many records have found no room. */
uint64_t ring_losses(void);

/*
 * The next record, or NULL, of those that were there at ring_begin().  They
 * stay valid until ring_release().
 */
void ring_begin(int cpu);
const struct pmk_record *ring_next(int cpu);
void ring_release(int cpu);

#endif
