/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The kernel accepts any number of pinned events, and drops those that do not
 * fit when their target next runs.  So pmcd works out beforehand whether its
 * own would fit.  A stopped one keeps its place.
 */

#ifndef PMCD_SOURCE_PERF_PINNED_H
#define PMCD_SOURCE_PERF_PINNED_H

#include "core/event_group.h"

/* For a lane that is being opened.  Blames the counters that are in the way. */
int perf_pins_check(const struct instance *, struct fault *);

#endif
