/* SPDX-License-Identifier: BSD-2-Clause */

/* The translation of the event names that users type into encodings. */

#ifndef PMCD_EVENTS_EVENT_H
#define PMCD_EVENTS_EVENT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/fault.h"
#include "core/event_list.h"

/*
 * Appends the events of one comma-separated list to an event_list that began
 * zeroed.  An event that is well known but absent here is no failure: it is
 * marked unsupported.  With tracing false, tracepoints are refused as
 * FAULT_DENIED without showing which exist.  A failure leaves the list as it
 * was.
 */
int event_parse(
    struct event_list *, const char *, bool tracing, struct fault *);

/* One event in a listing.  The strings last only for the visit. */
struct event_info {
	const char *name;
	const char *alias; /* or NULL */
	const char *kind;  /* as events.list gives it */
	const char *description;
	const struct event_spec *spec; /* what the name alone resolves to */
};

typedef int event_visitor(const struct event_info *, void *);

/*
 * Visits each event whose name or description matches the pattern (a glob, or
 * else a substring; case is ignored; NULL matches all).  Stops at the first
 * visit that returns -1, and returns that.
 */
int event_foreach(const char *pattern, bool tracing, event_visitor *, void *);

/*
 * Sets the folder of the vendor's event files; until then there is none.  The
 * files are read when first needed, and again after each call of this.
 */
void event_set_folder(const char *);

/* Returns the nth mistake in the files read so far, or NULL past the last. */
const char *event_problem(size_t);

#endif
