/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What pmu.c leaves to an architecture's own file, which also implements
 * pmu_pretend().  The writers add members to an object that is open.
 */

#ifndef PMCD_METHOD_PMU_ARCH_H
#define PMCD_METHOD_PMU_ARCH_H

#include "method/pmu.h"

#define NEEDS_NO_COUNTER "it needs no counter of the core"

void pmu_arch_write_description(struct buf *, bool present);

/* Writes how an event is programmed on one core type. */
void pmu_arch_write_code(struct buf *, const struct encoding *, int core_type);

/* The first makes a plan, and the second writes the nth event's part of it. */
int pmu_arch_plan(const struct event_list *, struct fault *);
void pmu_arch_write_planned(
    struct buf *, const struct event_list *, size_t n, int core_type);

#endif
