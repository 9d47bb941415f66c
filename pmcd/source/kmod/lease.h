/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A probe leases the slot of its event, so it samples on the same counter that
 * others count on.  A counter has one period, so a second probe of the event
 * gets a twin of the slot.
 */

#ifndef PMCD_SOURCE_KMOD_LEASE_H
#define PMCD_SOURCE_KMOD_LEASE_H

#include "core/event_group.h"
#include "source/kmod/slot.h"

/* Holds a slot for a counter's member, and leases it if that samples. */
struct slot *lease_slot(
    const struct event_group *, unsigned member, uid_t, struct fault *);
void lease_release(const struct event_group *, struct slot *);

/* Takes note of the paces of a unit's probes, and gives its tuning. */
uint64_t lease_tune(const struct unit *);

/* All 0 if the slot is not leased. */
struct pacing lease_pacing(const struct slot *);

/* Queues a sample for its probe, if that is still here. */
void lease_deliver(int cpu, const struct pmk_sample *);

/* Adds the module's losses to a sampler's probes, if there are signs of any. */
void lease_count_losses(const struct sampler *, bool regardless);

#endif
