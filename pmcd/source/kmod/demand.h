/* SPDX-License-Identifier: BSD-2-Clause */

/* What a CPU or a cohort wants counted: a list of units. */

#ifndef PMCD_SOURCE_KMOD_DEMAND_H
#define PMCD_SOURCE_KMOD_DEMAND_H

#include <sys/queue.h>

#include "core/event_group.h"
#include "core/schedule.h"
#include "source/kmod/slot.h"

/* A lane's wish for a unit. */
struct claim {
	LIST_ENTRY(claim) link; /* among its CPU's, or its watcher's */
	LIST_ENTRY(claim) pin;
	const struct instance *instance;
	struct unit unit;
	bool running;
	bool fresh;   /* made or started since the last commit */
	bool evicted; /* pinned, but its counter was lost to another agent */
	struct watcher *watcher; /* NULL on a CPU */
	struct count *retired;	 /* by member: from cohorts that are gone */
	struct slot *slots[];
};

LIST_HEAD(claim_list, claim);

/* Starts zeroed, and remembers running out of memory.  It borrows the slots. */
struct demand {
	struct unit *units;
	size_t count, room;
	bool failed;
};

/* Orders units, pinned ones first, without regard to their users. */
int unit_compare(const struct unit *, const struct unit *);

/* A unit for the scheduler, less the events that a kind of core lacks. */
void unit_describe(const struct unit *, int kind, struct sched_group *);

void demand_add(struct demand *, const struct unit *, size_t count);

/* Adds each running claim once for each user who is running it. */
void demand_add_running(struct demand *, const struct claim_list *);

/* Orders the units, and drops repeats. */
int demand_finish(struct demand *, struct fault *);

/* The privilege modes in which any of its events count. */
uint32_t demand_modes(const struct demand *);

bool demand_equal(const struct demand *, const struct demand *);
void demand_free(struct demand *);

#endif
