/* SPDX-License-Identifier: BSD-2-Clause */

/* Events that only some of a machine's core types count. */

#ifndef PMCD_EVENTS_CORE_TYPES_H
#define PMCD_EVENTS_CORE_TYPES_H

#include "core/event_list.h"

/* Sets the function that says why the kernel refuses an event, or NULL. */
typedef const char *core_types_probe(const struct encoding *);
void core_types_set_probe(core_types_probe *);

/*
 * Drops the codes that were left to a kernel that lacks them, unless all are.
 */
void core_types_drop_absent(struct encoding *);

/*
 * Keeps an event of the core PMU to some of its core types, and to their CPUs.
 * Unless those are all types, a renamed row gets their PMUs' names in front.
 */
int core_types_limit(
    struct event_spec *, unsigned types, bool rename, struct fault *);

#endif
