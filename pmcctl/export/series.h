/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_EXPORT_SERIES_H
#define PMCCTL_EXPORT_SERIES_H

#include <stdbool.h>
#include <stdint.h>

#include "pmcctl/base/bytes.h"

enum family {
	UP,
	BUILD,
	START_TIME,
	CPU_TIME,
	MEMORY,
	DESCRIPTORS,
	MAX_DESCRIPTORS,
	CONNECTIONS,
	SESSIONS,
	UNSAVED,
	CONFIG_REFUSED,
	OMITTED,
	REQUESTS,
	ERRORS,
	RUNNING,
	GAP,
	MATCHED,
	OPENED,
	FAILED,
	CGROUP_TIME,
	EVENTS,
	SECONDS,
	JOULES,
	BYTES,
	LOW,
	HIGH,
	STATE,
	MEASURED,
	ENABLED_TIME,
	RUNNING_TIME,
	METRIC,
	METRIC_LOW,
	METRIC_HIGH,
	RECENT_RATE, /* the recent window's come last */
	RECENT_LOW,
	RECENT_HIGH,
	RECENT_STATE,
	RECENT_METRIC,
	RECENT_METRIC_LOW,
	RECENT_METRIC_HIGH,
	RECENT_METRIC_STATE,
	FAMILIES
};

/*
 * Leaves out of every page the families that match a comma-separated list of
 * globs, with or without "pmcd_".  Dies if one matches nothing.
 */
void series_exclude(const char *);
bool series_is_excluded(enum family);

/*
 * Gives a label to the series that follow, unless its value is NULL.  Returns a
 * mark, with which it and all later labels are taken off.  0 takes off all.
 */
size_t series_push_label(const char *name, const char *value);
void series_pop_labels(size_t mark);

/* A number that is not finite adds no series. */
void series_add_count(enum family, uint64_t);
void series_add_seconds(enum family, uint64_t ns);
void series_add_real(enum family, double);

/* Returns the series that were added since the last call, until the next. */
const struct bytes *series_finish_page(void);

#endif
