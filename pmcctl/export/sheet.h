/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The one page of Prometheus's text that is being written.  The format wants
 * all of a family's series together, but they may be put in any order.
 */

#ifndef PMCCTL_EXPORT_SHEET_H
#define PMCCTL_EXPORT_SHEET_H

#include <stddef.h>
#include <stdint.h>

enum family {
	UP,
	BUILD,
	START_TIME,
	CPU_TIME,
	MEMORY,
	CONNECTIONS,
	SESSIONS,
	UNSAVED,
	OMITTED,
	REQUESTS,
	ERRORS,
	RUNNING,
	GAP,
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
	FAMILIES
};

/*
 * Labels the series that follow, unless the value is NULL.  Returns what to cut
 * the labels back to afterwards; 0 is none.
 */
size_t sheet_label(const char *name, const char *value);
void sheet_cut(size_t);

/* Each adds a series.  A number that is not finite adds none. */
void sheet_put_count(enum family, uint64_t);
void sheet_put_seconds(enum family, uint64_t ns);
void sheet_put_real(enum family, double);

/* Begins a new page, and returns the old, which lasts until the next call. */
const char *sheet_turn(size_t *length);

#endif
