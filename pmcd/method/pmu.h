/* SPDX-License-Identifier: BSD-2-Clause */

/* The parts of replies that describe the CPU's own PMU and its registers. */

#ifndef PMCD_METHOD_PMU_H
#define PMCD_METHOD_PMU_H

#include "core/event_list.h"
#include "rpc/json_writer.h"

/* Writes the member "pmu" of info. */
void pmu_write_description(struct buf *);

/* Writes the member "codes" of a listed event, if it has any. */
void pmu_write_codes(struct buf *, const struct encoding *);

/* Writes the members "events" and "pmu" of events.plan. */
int pmu_write_plan(struct buf *, const struct event_list *, struct fault *);

/*
 * Does some work with events looked up for the named PMU, as if it were this
 * machine's.  A NULL name means the machine's own.
 */
int pmu_pretend(const char *name, int (*work)(void *), void *, struct fault *);

#endif
