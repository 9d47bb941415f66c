/* SPDX-License-Identifier: BSD-2-Clause */

/* Metrics in requests and replies.  figures.h has them in readings. */

#ifndef PMCD_METHOD_METRICS_H
#define PMCD_METHOD_METRICS_H

#include "metrics/metric.h"
#include "method/table.h"

/*
 * Takes the parameter "metrics", if there is one, and adds and groups their
 * events.  If they are to be counted, the caller's rights apply to them.
 */
int metrics_take(
    struct call *, struct metric_list *, struct event_list *, bool counting);

/* Writes the member "metrics" of a plan, unless there are none. */
void metrics_write_plan(
    struct buf *, const struct metric_list *, const struct event_list *);

#endif
