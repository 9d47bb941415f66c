/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What events/ and metrics/ need from a CPU architecture.  Each architecture
 * implements this header in a folder of its own, such as events/x86/.  "The
 * host" is the PMU that events are being encoded for.
 */

#ifndef PMCD_EVENTS_ARCH_H
#define PMCD_EVENTS_ARCH_H

#include "events/resolver.h"

/* Default periods are primes, so that samples do not keep step with a loop. */
#define PERIOD_COMMON 2000003
#define PERIOD_RARE 100003

struct arch_pmu {
	const char *name;  /* "skx" */
	const char *title; /* "Skylake-X" */
	char id[48];	   /* as in proto/event_map.h */
	unsigned slots;	   /* in a cycle, if the kernel says; or 0 */
};

struct arch_pmu arch_host_pmu(void);

/* Finds a core PMU, which need not be the host's, by its name or id. */
int arch_find_pmu(const char *, struct arch_pmu *, struct fault *);

#define arch_name_is_arm(name) \
	(strncasecmp(name, "arm_", 4) == 0 || strncasecmp(name, "0x", 2) == 0)

/* Whether a PMU's name or id is another architecture's. */
bool arch_is_foreign_pmu(const char *);

/*
 * Returns the host's core type that has a map's core_id, or -1.  Also gives the
 * name of that type's PMU, unless the pointer is NULL.
 */
int arch_find_core_type(uint32_t core_id, const char **pmu);

/* Returns the name that a core type's PMU has on a hybrid CPU. */
const char *arch_hybrid_pmu(int core_type);

/*
 * Resolvers for hardware that only samples (IBS), for the core PMU's generic
 * and raw events, and for vendors' names, which may load a catalogue.
 */
event_resolver arch_resolve_sampling, arch_resolve_core, arch_resolve_vendor;
event_lister arch_list_sampling;
event_walker arch_walk_vendor;

/* Returns 1 if a vendor's event has the mask, -1 if not, 0 for no event. */
int arch_find_mask(const char *event, const char *mask);

/* Whether a list that is one group fits the counters of an idle CPU. */
bool arch_group_fits(const struct event_list *);

/*
 * Some events are counted only in a group with a certain leader.  These bring
 * that leader to the front, or insert it, for the events from first on: the
 * members of one group that is yet to be made, or loose events, which they put
 * into groups.  Earlier events keep their places.  A list for sampling is left
 * alone, as the kernel samples no such event.
 */
int arch_lead_group(struct event_list *, size_t first, struct fault *);
int arch_lead_events(struct event_list *, size_t first, struct fault *);

/* Returns why the host cannot take precise samples, or NULL if it can. */
const char *arch_precision_obstacle(void);

/* Returns the sample periods that an event of the core PMU allows. */
struct periods arch_periods(const struct code *);

#endif
