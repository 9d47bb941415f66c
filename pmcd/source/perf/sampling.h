/* SPDX-License-Identifier: BSD-2-Clause */

/* A sampler's perf rings. */

#ifndef PMCD_SOURCE_PERF_SAMPLING_H
#define PMCD_SOURCE_PERF_SAMPLING_H

#include "core/sampler.h"

struct event_base;

void perf_sampling_init(struct event_base *);

/* Implements sideband of struct native. */
int perf_sampling_open_sideband(
    struct sampler *, const struct tasks *, struct fault *);

/* Collects the samples of an event on a CPU.  Returns -1 with errno. */
int perf_sampling_add(struct sample_event *, int fd, int cpu);

/* Call this before that descriptor is closed. */
void perf_sampling_remove(struct sample_event *, int fd);

/* These extend a sampler's side-band to one more thread, and undo that. */
int perf_sampling_add_task(
    struct sampler *, pid_t tid, bool inherit, struct fault *);
void perf_sampling_remove_task(struct sampler *, pid_t tid);

/* Looks through the unread samples, and adds to the events' interruptions. */
void perf_sampling_scan(struct sampler *);

#endif
