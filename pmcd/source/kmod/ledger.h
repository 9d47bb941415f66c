/* SPDX-License-Identifier: BSD-2-Clause */

/* The tallies of one CPU or cohort, from the module's totals and log. */

#ifndef PMCD_SOURCE_KMOD_LEDGER_H
#define PMCD_SOURCE_KMOD_LEDGER_H

#include "core/estimate.h"
#include "source/kmod/rota.h"

#define ANY_KIND KINDS_MAX

struct meter {
	struct slot *slot;
	bool primed;		    /* last is from the module */
	bool starved, was_shut_out; /* now, and since the last update */
	struct timeline *timeline;  /* the ledger's, for its kinds */
	struct estimate estimate;
	struct raw_count last; /* the module's totals */
	struct raw_count sum;  /* their growth since it was primed */
	struct count tally;
};

/* Starts zeroed, and must not move. */
struct ledger {
	struct meter *meters;
	size_t count;
	struct meter **by_slot;
	unsigned nslots;
	uint64_t generation; /* of the last update */
	bool stale;	     /* the last attempt at one failed */
	bool robbed;	     /* its tables may name a counter that was stolen */
	uint32_t modes;	     /* of its events; a reference may see no others */
	uint16_t peers;	     /* see struct tally */
	unsigned reference;  /* a slot, or PMK_SLOTS_MAX */

	/* Time on the first kind of core, on the second, and on either. */
	struct timeline timelines[ANY_KIND + 1];
};

/* One stretch of the log, or the sum of several of the same slice. */
struct passage {
	int kind;
	uint64_t ns;
	bool finished;
	const uint64_t *words;
	size_t count;
};

/*
 * Keeps a meter for each slot of a demand, and no others.  A new one counts
 * from the next update, which should come after its table is in force.
 */
int ledger_set(struct ledger *, const struct demand *, struct fault *);

void ledger_observe(struct ledger *, const struct passage *);

/* Given the time spent on each kind of CPU, and the totals of every slot. */
void ledger_update(struct ledger *, const uint64_t time_ns[KINDS_MAX],
    const struct pmk_total *);

/* Makes the estimates final, after an update, if its tables do not rotate. */
void ledger_settle(struct ledger *);

/* Threads come here from another ledger, which knows their rates. */
void ledger_inherit(struct ledger *, const struct ledger *from);

/* Marks the meters that a rota leaves no room for, or takes all marks away. */
void ledger_shut_out(struct ledger *, const struct rota *);
void ledger_readmit(struct ledger *);

/* See estimate_noise(). */
double ledger_noise(const struct ledger *, unsigned slot);

void ledger_gap(struct ledger *, const char *cause);

/* All zero if the slot has no meter. */
const struct count *ledger_tally(const struct ledger *, const struct slot *);

void ledger_free(struct ledger *);

#endif
