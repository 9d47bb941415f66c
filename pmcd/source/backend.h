/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Chooses the source of each event, and explains the choice.  The kernel
 * reserves the PMU whole, so all hardware events have one source at a time.
 */

#ifndef PMCD_SOURCE_BACKEND_H
#define PMCD_SOURCE_BACKEND_H

#include <jansson.h>

#include "base/config.h"
#include "core/session.h"

struct event_base;

/* Learns what the CPU is, which events need before they can be looked up. */
int backend_detect(struct fault *);

int backend_init(struct event_base *, struct fault *);
void backend_fini(void);

const struct source *backend_source(enum backend);

/* Keeps "auto" from choosing the module, for a request that is yet to come. */
void backend_need_perf(bool);

/* The source that has hardware sessions, or NULL. */
const struct source *backend_live(void);

/* Whether the module could count a group on a target, if it had the PMU. */
int backend_suits_module(
    const struct encoding *, unsigned size, bool cgroup, struct fault *);

/* Each of the calls below may take the PMU.  This gives it back if unused. */
void backend_relax(void);

/* Whether hardware events would go through the module now, and why. */
bool backend_prefers_module(struct fault *why);

/* Sets the sources of a request whose events and target are complete. */
int backend_choose(struct session_request *, struct fault *);

/* Why an event cannot be counted here, or NULL; valid until the next call. */
const char *backend_obstacle(const struct encoding *);

/*
 * Gives a target's sampler, if it has one, the mappings, names, forks and exits
 * of its tasks from now on.  Whatever the sampler held before is dropped.
 */
int backend_open_sideband(const struct target *, struct fault *);

/* How many descriptors a session may take that no other can share. */
size_t backend_descriptors(const struct target *, size_t events);

/* The most samples a second that one event may ask for. */
uint64_t backend_frequency_max(void);

/* The "backend" and "pmu" members of info. */
json_t *backend_describe(void);
json_t *backend_describe_pmu(void);

#endif
