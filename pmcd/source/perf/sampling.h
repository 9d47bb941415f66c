/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A sampler's perf rings.  It has one set for samples and one for its trail:
 * the mappings, names, forks and exits of its tasks.  So a storm of samples
 * never costs a mapping, and the module's samples have a trail too.
 */

#ifndef PMCD_SOURCE_PERF_SAMPLING_H
#define PMCD_SOURCE_PERF_SAMPLING_H

#include "core/sampler.h"

struct event_base;

void perf_outlet_init(struct event_base *);

/* Follows the tasks, or with NULL all tasks, until the sampler is cleared. */
int perf_outlet_trail(struct sampler *, const struct tasks *, struct fault *);

/* Takes the samples of an event on a CPU.  Returns -1 with errno. */
int perf_outlet_add(struct sample_event *, int fd, int cpu);

/* Comes before that descriptor is closed. */
void perf_outlet_remove(struct sample_event *, int fd);

#endif
