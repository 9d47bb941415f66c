/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Keeps the promise of pinned events: whatever would cost one its counter is
 * refused as FAULT_BUSY, and the counters that are in the way are blamed.
 */

#ifndef PMCD_SOURCE_KMOD_PINS_H
#define PMCD_SOURCE_KMOD_PINS_H

#include "source/kmod/cohort.h"

/* These pass over a claim that is not pinned. */
void pins_add(struct claim *);
void pins_remove(struct claim *);

/* Fails unless the CPUs' running pins fit, with a cohort's if one is given. */
int pins_check(const struct cohort *, struct fault *);

/* Fails if a group could never get a turn on a CPU, for the pins there. */
int pins_check_group(const struct claim *, int cpu, struct fault *);

/* Counters have been lost, so a pin may be too, and nobody is to blame. */
void pins_excuse(void);

/* All that was checked is now in force. */
void pins_settle(void);

#endif
