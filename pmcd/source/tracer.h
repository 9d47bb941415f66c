/* SPDX-License-Identifier: BSD-2-Clause */

/* A tracer adds kernel functions' calls and returns to a sampler's records. */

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
 * The tracer starts stopped, and lasts until the target's sampler is cleared.
 * Its lost records are added to those of the sampler's first sample event.
 */
int tracer_open(
    const struct target *, const struct tracer_request *, struct fault *);

#endif
