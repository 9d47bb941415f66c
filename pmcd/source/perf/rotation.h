/* SPDX-License-Identifier: BSD-2-Clause */

/* Looks after the instances that the kernel may make wait for a counter. */

#ifndef PMCD_SOURCE_PERF_ROTATION_H
#define PMCD_SOURCE_PERF_ROTATION_H

#include "source/perf/instance.h"

struct event_base;

int rotation_init(struct event_base *);
void rotation_fini(void);

void rotation_add(struct perf_instance *);
void rotation_remove(struct perf_instance *);

/* Walks the instances that have been added.  Start from NULL. */
struct perf_instance *rotation_next(const struct perf_instance *);

/* Call this when hardware instances have started, or have been packed anew. */
void rotation_changed(void);

struct rotation rotation_current(void);

/* Reads any instance, and checks the evidence that it has been counting. */
void rotation_read(struct perf_instance *);

#endif
