/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A tracer adds the calls and returns of kernel functions to a sampler's
 * records.  Each of its CPUs has one perf group: a count of context switches,
 * the counters, and two kprobes for each function, which sample all of them.
 */

#ifndef PMCD_SOURCE_TRACER_H
#define PMCD_SOURCE_TRACER_H

#include "events/event.h"

#define TRACER_FUNCTIONS_MAX 16

struct tracer_request {
	const char *functions[TRACER_FUNCTIONS_MAX];
	unsigned nfunctions;
	const struct event_list *events; /* at most PROTO_CALL_COUNTS */
};

/*
 * It starts stopped, and lasts until the target's sampler is cleared.  What it
 * loses is added to the losses of the sampler's first probe.
 */
int tracer_open(
    const struct target *, const struct tracer_request *, struct fault *);

#endif
