/* SPDX-License-Identifier: BSD-2-Clause */

/* Counts through perf_event_open(2). */

#ifndef PMCD_SOURCE_PERF_SOURCE_H
#define PMCD_SOURCE_PERF_SOURCE_H

#include "core/encoding.h"
#include "core/source.h"

struct event_base;

extern const struct source perf_source;

int perf_init(struct event_base *, struct fault *);
void perf_fini(void);

uint64_t perf_frequency_max(void);

/* Whether any lane counts on the CPU's own PMU. */
bool perf_in_use(void);

/* Why the kernel offers no hardware events, or NULL if it does. */
const char *perf_missing_pmu(void);

/* Why it cannot count an event, or NULL; valid until the next call. */
const char *perf_obstacle(const struct encoding *);

#endif
