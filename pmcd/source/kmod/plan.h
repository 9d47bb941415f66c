/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A table in the module.  Equal demands on equal counters share one, unless it
 * rotates: then it belongs to one post, and is replaced as that uses it up.
 */

#ifndef PMCD_SOURCE_KMOD_PLAN_H
#define PMCD_SOURCE_KMOD_PLAN_H

#include "source/kmod/rota.h"

/* Where a plan is to be in force. */
struct post {
	uint32_t context; /* 0 for the CPUs themselves */
	struct cpus cpus;
	uint32_t modes; /* in which the events of its owner count */
};

struct plan {
	LIST_ENTRY(plan) link;
	unsigned holders;
	uint32_t table;
	unsigned reached; /* the furthest slice of it that the log has shown */
	struct post post;
	struct ground ground;
	struct demand demand;
	struct slot **slots; /* of the demand's units, held */
	struct rota rota;
};

#define plan_rotates(plan) ((plan) != NULL && (plan)->rota.schedule.rotates)

bool plan_same_ground(const struct ground *, const struct ground *);

struct plan *plan_get(const struct ground *, const struct demand *,
    const struct post *, struct fault *);
void plan_put(struct plan *);

/* Whether any plan leaves no room for one of its events. */
bool plan_any_shuts_out(void);

/* The plans that rotate in turn, starting from NULL. */
struct plan *plan_next_rotating(struct plan *);

/* The log shows that a table has got to a slice. */
void plan_note(uint32_t table, unsigned slice);

/* Replaces a rotating plan's table with one that goes on from where it is. */
int plan_renew(struct plan *, struct fault *);

#endif
