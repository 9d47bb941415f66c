/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_CLIENT_EVENT_OPTIONS_H
#define PMCCTL_CLIENT_EVENT_OPTIONS_H

#include "pmcctl/base/options.h"

/*
 * Applies the options whose meaning depends on their place among the events,
 * and dies if they conflict.  Afterwards the events hold their filters, and
 * lack those of command_times, whose events_before count single events.  If
 * the events are to be in different cgroups, each has an item of its own and
 * one in event_cgroups, which is NULL for no cgroup.
 */
void event_options_resolve(struct options *);

/* If the only event is cycles, returns cpu-clock in its modes; or else NULL. */
const char *event_options_clock_for_cycles(const struct options *);

#endif
