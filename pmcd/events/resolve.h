/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The families of events.  Each has a resolver, which appends the events that
 * a query means and returns 1, or returns 0 if the name is not of its family,
 * or fails with -1; and most have a walk, which visits their names and stops
 * at the first visit that returns -1.
 */

#ifndef PMCD_EVENTS_RESOLVE_H
#define PMCD_EVENTS_RESOLVE_H

#include "events/query.h"

/* The values of perf_event_attr's type that are the same on every machine. */
enum code_type {
	TYPE_HARDWARE,
	TYPE_SOFTWARE,
	TYPE_TRACEPOINT,
	TYPE_CACHE,
	TYPE_RAW,
	TYPE_BREAKPOINT,
	TYPE_NONE = INT32_MAX /* which the kernel gives no PMU */
};

typedef int resolver(const struct query *, struct event_list *, struct fault *);
typedef int name_visitor(const struct event_info *, void *); /* spec is NULL */
typedef int walker(name_visitor *, void *);

resolver software_resolve, breakpoint_resolve, ibs_resolve, core_resolve,
    pmu_resolve, pmu_resolve_alias, vendor_resolve, tracepoint_resolve;
walker generic_walk, software_walk, ibs_walk, pmu_walk, catalogue_walk,
    tracepoint_walk;

bool software_knows(const char *name);

/* Completes an event of the software PMU, whose config is already set. */
int software_finish(const struct query *, struct event_spec *, struct fault *);

int tracepoint_check(const struct query *, struct fault *);

/* Fails as an unknown event, with the known names nearest to this one. */
int suggest(const char *name, bool tracing, struct fault *);

#endif
