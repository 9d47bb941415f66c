/* SPDX-License-Identifier: BSD-2-Clause */

/* Notices CPUs going offline and coming online. */

#ifndef PMCD_OS_HOTPLUG_H
#define PMCD_OS_HOTPLUG_H

#include "core/cpus.h"

/* Returns a descriptor that polls readable when a CPU comes online, or -1. */
int hotplug_open(void);

/* Adds the CPUs that have come online since the last call. */
void hotplug_read(int fd, struct cpus *);

/*
 * Returns a number that is different each time that a CPU has come online, and
 * 0 while it is offline.
 */
uint64_t hotplug_life(int cpu);

#endif
