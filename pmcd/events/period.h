/* SPDX-License-Identifier: BSD-2-Clause */

/* How often an event may be sampled, which is the same on each source. */

#ifndef PMCD_EVENTS_PERIOD_H
#define PMCD_EVENTS_PERIOD_H

#include "events/event.h"

/* Why an event that can be counted cannot be sampled, or NULL. */
const char *period_obstacle(const struct event_spec *);

/* For an event with no such obstacle. */
struct periods period_limits(const struct event_spec *);

/* Whether it is one of the clocks, whose periods are nanoseconds. */
bool period_is_time(const struct event_spec *);

#endif
