/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The module's rings serve everyone and must be emptied promptly, so each
 * sampler's samples wait in queues of its own until its user's turn.
 */

#ifndef PMCD_SOURCE_KMOD_OUTLET_H
#define PMCD_SOURCE_KMOD_OUTLET_H

#include "core/sampler.h"
#include "kmod/abi.h"

/* Does nothing if the sampler has these queues already. */
int outlet_open(struct sampler *, struct fault *);

/* Queues a sample, and perhaps word that throttling began with it. */
void outlet_put(
    struct sample_event *, int cpu, const struct pmk_sample *, bool throttle);

#endif
