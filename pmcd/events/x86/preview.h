/* SPDX-License-Identifier: BSD-2-Clause */

/* A preview of how a list of events would share the counters of an idle CPU. */

#ifndef PMCD_EVENTS_X86_PREVIEW_H
#define PMCD_EVENTS_X86_PREVIEW_H

#include "events/event.h"
#include "x86/pmu.h"

/* Where an event is in the first slice, which takes pinned events first. */
struct preview_assignment {
	int counter;	  /* -1 if it waits for its turn, or needs none */
	int extra;	  /* its extra register, or -1 */
	bool multiplexed; /* it would not be on a counter all the time */
};

/*
 * Gives each event of the list an assignment on one core type.  Refuses a group
 * that can never fit, and pinned events that do not fit together.
 */
int preview_assign(const struct x86_pmu *, int core_type,
    const struct event_list *, struct preview_assignment *, struct fault *);

#endif
