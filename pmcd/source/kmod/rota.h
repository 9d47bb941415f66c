/* SPDX-License-Identifier: BSD-2-Clause */

/* A demand in the scheduler's terms, and its slices in the module's. */

#ifndef PMCD_SOURCE_KMOD_ROTA_H
#define PMCD_SOURCE_KMOD_ROTA_H

#include "core/schedule.h"
#include "source/kmod/demand.h"
#include "source/kmod/kmod.h"

/* The counters that a plan may use. */
struct ground {
	int kind;
	struct placement empty;
};

/* Starts zeroed.  The scheduler's events are slot numbers. */
struct rota {
	int kind;
	struct schedule schedule;
	struct sched_request *requests;
	struct slot *reference; /* for a fixed counter that would be idle */
	struct kmod_assignment *seats; /* by slot number */
	struct pacing *pacings; /* likewise; all 0 where it only counts */
	unsigned nseats;
	unsigned starved; /* how many of them are */
};

/*
 * The demand's slots must outlive the rota.  A reference counts in the given
 * modes, which should reveal nothing that its readers may not know.
 */
int rota_begin(struct rota *, const struct ground *, const struct demand *,
    uint32_t modes, struct fault *);

/* Plans the schedule's next table, and loads it into the module. */
int rota_load(struct rota *, uint32_t *table, struct fault *);

void rota_free(struct rota *);

#endif
