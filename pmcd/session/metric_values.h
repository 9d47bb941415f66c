/* SPDX-License-Identifier: BSD-2-Clause */

/* Computes the value of a row or a metric from a reading. */

#ifndef PMCD_SESSION_METRIC_VALUES_H
#define PMCD_SESSION_METRIC_VALUES_H

#include "session/reading.h"

/* The part of a reading that one value is made from. */
struct window {
	const struct session *session;
	const struct reading *reading;
	unsigned column; /* 0 for the totals, and then one for each CPU */
	bool lap;	 /* only the growth since the last lap */
	const struct reading *recent; /* to be written as well, or NULL */
};

struct count window_count(const struct window *, unsigned row);
struct metric_value window_metric(const struct window *, const struct metric *);

/* Returns as metric_is_over() does. */
int window_metric_is_over(
    const struct window *, const struct metric_list *, unsigned index);

#endif
