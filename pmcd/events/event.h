/* SPDX-License-Identifier: BSD-2-Clause */

/* From the names that users type to encodings. */

#ifndef PMCD_EVENTS_EVENT_H
#define PMCD_EVENTS_EVENT_H

#include <stdbool.h>
#include <stddef.h>

#include "core/event_list.h"
#include "base/fault.h"

/*
 * Appends the events of one comma-separated list to an event_list that began
 * zeroed.  An event that is well known but absent here is no failure: it is
 * marked unsupported.  With tracing false, tracepoints are refused as
 * FAULT_DENIED without showing which exist.  A failure leaves the list as it
 * was.
 */
int event_parse(
    struct event_list *, const char *, bool tracing, struct fault *);

/* A row of the catalogue.  The strings last for the visit only. */
struct event_info {
	const char *name;
	const char *alias; /* or NULL */
	const char *kind;  /* as events.list gives it */
	const char *description;
	const struct event_spec *spec; /* what the name alone resolves to */
};

/*
 * Visits each event whose name or description matches the pattern (a glob, or
 * else a substring; case is ignored; NULL matches all).  Stops at the first
 * visit that returns -1, and returns that.
 */
int event_foreach(const char *pattern, bool tracing,
    int (*visit)(const struct event_info *, void *), void *);

/*
 * Names the folder of Intel's event files, which until then is none.  They are
 * read when first needed, and again after each call of this.
 */
void event_set_folder(const char *);

/* What was wrong with the files read so far, in turn from 0; then NULL. */
const char *event_problem(size_t);

#endif
