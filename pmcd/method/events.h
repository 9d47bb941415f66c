/* SPDX-License-Identifier: BSD-2-Clause */

/* The parts of events.list that metrics.list shares. */

#ifndef PMCD_METHOD_EVENTS_H
#define PMCD_METHOD_EVENTS_H

#include "method/table.h"

#define PATTERN_MAX 256

/* A reply that tells which events can be counted. */
struct survey {
	struct call *call;
	bool any;
	bool tried;			 /* an ordinary event of the core */
	char verdict[FAULT_MESSAGE_MAX]; /* on it; empty if it can be counted */
};

int events_check_pattern(struct call *);

/* Why the caller cannot count an event here, or NULL.  It may use the fault. */
const char *events_obstacle(
    struct survey *, const struct event_spec *, struct fault *);

#endif
