/* SPDX-License-Identifier: BSD-2-Clause */

/* The limits on sampling an event, which are the same on each source. */

#ifndef PMCD_EVENTS_PERIOD_H
#define PMCD_EVENTS_PERIOD_H

#include "events/event.h"

/* Returns why an event that can be counted cannot be sampled, or NULL. */
const char *period_obstacle(const struct event_spec *);

/* Returns the periods that an event with no such obstacle allows. */
struct periods period_limits(const struct event_spec *);

/* Whether it is one of the clocks, whose periods are nanoseconds. */
bool period_is_time(const struct event_spec *);

#endif
