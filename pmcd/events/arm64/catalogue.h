/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The names of an Arm core's events.  They come from the installed pmu-events
 * files, the kernel's list in sysfs, and libpfm4, which are asked in that
 * order.
 */

#ifndef PMCD_EVENTS_ARM64_CATALOGUE_H
#define PMCD_EVENTS_ARM64_CATALOGUE_H

#include "events/arch.h"

/* These give an event's number.  They return 1 if they find it, 0, or fail. */
int catalogue_find(
    int core_type, const char *name, uint64_t *event, struct fault *);
int catalogue_find_kernels(
    int core_type, const char *name, uint64_t *event, struct fault *);

/* Returns the installed libpfm4's name for a core type, or NULL. */
const char *catalogue_libpfm_pmu(int core_type);

#endif
