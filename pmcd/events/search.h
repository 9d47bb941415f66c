/* SPDX-License-Identifier: BSD-2-Clause */

/* Searches among the names of events, and of metrics. */

#ifndef PMCD_EVENTS_SEARCH_H
#define PMCD_EVENTS_SEARCH_H

#include "events/resolver.h"

/* Matches as event_list_step() does.  NULL text matches nothing. */
bool search_matches(const char *pattern, const char *text);

/*
 * Sets the fault for an unknown event or metric, with the nearest names and, if
 * the host has no event files, how to get them.
 */
void search_suggest(
    const char *name, event_lister *, bool metric, struct fault *);

/* Does that for an event, and returns -1. */
int search_unknown_event(const char *name, bool tracing, struct fault *);

#endif
