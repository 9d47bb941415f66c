/* SPDX-License-Identifier: BSD-2-Clause */

/* From terms to config words, by a PMU's format/ and events/ folders. */

#ifndef PMCD_EVENTS_FORMAT_H
#define PMCD_EVENTS_FORMAT_H

#include "events/query.h"

/* Where a term's value goes: its bits fill those of the mask, lowest first. */
struct field {
	int word;
	uint64_t mask;
};

/* Fails if the value is too wide for the field. */
int format_put(const struct query *, const struct term *, struct field,
    uint64_t config[3], struct fault *);

/*
 * Puts the PMU's own event of this name into the config words, and its unit
 * and scale into the spec.  Returns 1, or 0 if the PMU has no such event.
 */
int format_alias(const struct query *, const char *pmu, const char *name,
    uint64_t config[3], struct event_spec *, struct fault *);

/* Applies all of a query's terms, of which one may name an event. */
int format_terms(const struct query *, const char *pmu, uint64_t config[3],
    struct event_spec *, struct fault *);

/* Whether the text is rHEX, or between slashes r0xHEX, and its value. */
bool format_raw(const char *, bool slashes, uint64_t *);

#endif
