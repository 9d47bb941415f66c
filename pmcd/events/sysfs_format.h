/* SPDX-License-Identifier: BSD-2-Clause */

/* The translation of terms into config words, as sysfs describes it. */

#ifndef PMCD_EVENTS_SYSFS_FORMAT_H
#define PMCD_EVENTS_SYSFS_FORMAT_H

#include "events/resolver.h"

/* Where a term's value goes: its bits fill those of the mask, lowest first. */
struct field {
	int word;
	uint64_t mask;
};

/* Puts a term's value into its field, or fails if it is too wide. */
int format_put(const struct query *, const struct term *, struct field,
    uint64_t config[3], struct fault *);

/*
 * Puts the PMU's own event of this name into the config words, and its unit and
 * scale into the spec.  Returns 1, or 0 if the PMU has no such event.
 */
int format_alias(const struct query *, const char *pmu, const char *name,
    uint64_t config[3], struct event_spec *, struct fault *);

/* Applies all of a query's terms, of which one may name an event. */
int format_terms(const struct query *, const char *pmu, uint64_t config[3],
    struct event_spec *, struct fault *);

/* Parses a raw code: rHEX or, between slashes, also r0xHEX. */
bool format_raw(const char *, bool slashes, uint64_t *);

#endif
