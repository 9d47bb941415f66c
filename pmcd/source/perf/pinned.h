/* SPDX-License-Identifier: BSD-2-Clause */

/* The check that a new pinned group fits beside pmcd's other pinned groups. */

#ifndef PMCD_SOURCE_PERF_PINNED_H
#define PMCD_SOURCE_PERF_PINNED_H

#include "core/event_group.h"
#include "core/packing.h"

/* Checks an instance that is being opened, and marks the groups in its way. */
int perf_pinned_check(const struct instance *, struct fault *);

/*
 * Gives the counters that an instance's packs can have: what the watchdog and
 * pmcd's events of higher priority leave, less so many general counters.
 */
void perf_pinned_space(struct pack_space *, const struct instance *,
    unsigned core_types, unsigned lost);

#endif
