/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCD_EVENTS_FILTER_H
#define PMCD_EVENTS_FILTER_H

#include "base/fault.h"
#include "core/encoding.h"

/* Gives a tracepoint's encoding a filter.  Equal texts make equal encodings. */
int filter_set(struct encoding *, const char *text, struct fault *);

/* Returns the filter of any encoding, or NULL. */
const char *filter_of(const struct encoding *);

#endif
