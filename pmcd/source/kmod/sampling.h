/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCD_SOURCE_KMOD_SAMPLING_H
#define PMCD_SOURCE_KMOD_SAMPLING_H

#include "source/kmod/slots.h"

/* Takes the function that empties the rings into sampling_deliver(). */
void sampling_init(void (*drain_rings)(void));

/* Holds a slot for a group's member, and makes it sample if the member does. */
struct slot *sampling_get_slot(
    const struct event_group *, unsigned member, uid_t, struct fault *);
void sampling_release_slot(const struct event_group *, struct slot *);

/* Copies the rates of a sampling group's events to its slots. */
void sampling_set_rates(struct slot_group *);

/* Queues a sample for its event, unless that has been closed. */
void sampling_deliver(int cpu, const struct pmk_sample *);

#endif
