/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCD_SOURCE_KMOD_TOTALS_H
#define PMCD_SOURCE_KMOD_TOTALS_H

#include "core/estimate.h"
#include "source/kmod/tables.h"

struct slot_total {
	struct slot *slot;
	bool primed;		   /* last has been read from the module */
	bool starved, was_starved; /* now, and at any time since the update */
	struct timeline *timeline; /* for the kinds of core that count it */
	struct estimate estimate;
	struct raw_count last; /* the module's totals */
	struct raw_count sum;  /* their growth since it was primed */
	struct count count;
};

/* The counts of one CPU or context.  It starts zeroed, and must not move. */
struct totals {
	struct slot_total *list;
	size_t count;
	struct slot_total **by_slot;
	unsigned nslots;
	uint64_t generation; /* of the last update */
	uint64_t yielded_ns; /* the module's total at that update */
	bool stale;	     /* the last attempt at an update failed */
	bool stolen;	     /* its tables may name a counter that was stolen */
	uint32_t modes;	     /* of its events; a reference may see no others */
	uint16_t peers;	     /* see struct count */
	unsigned reference;  /* a slot, or PMK_SLOTS_MAX */

	/* Time on each set of core types, by the set's bits less one. */
	struct timeline timelines[(1 << CORE_TYPES_MAX) - 1];
};

/* One segment of the module's log, or the sum of several of the same slice. */
struct log_segment {
	int kind;
	uint64_t ns;
	bool finished;
	const uint64_t *words;
	size_t count;
};

extern struct totals cpu_totals[CPUS_MAX];

/*
 * Keeps a total for each slot of the groups, and no others.  A new one counts
 * from the next update, which should come after its table is in force.
 */
int totals_set(struct totals *, const struct group_list *, struct fault *);

/* Returns NULL if the slot has no total here. */
struct slot_total *totals_find(const struct totals *, unsigned slot);

/* Returns a count of 0 if the slot has no total here. */
const struct count *totals_count(const struct totals *, const struct slot *);

void totals_observe(struct totals *, const struct log_segment *);

/*
 * Takes the time spent on each kind of core, the part of it that came after a
 * yield, and the module's totals.
 */
void totals_update(struct totals *, const uint64_t time_ns[CORE_TYPES_MAX],
    uint64_t yielded_ns, const struct pmk_total *);

/* Makes the estimates final, after an update, if its tables do not rotate. */
void totals_finalize(struct totals *);

/* Borrows the rates of the context that its threads are coming from. */
void totals_inherit(struct totals *, const struct totals *from);

/* Marks the slots that a table has no room for, or clears all such marks. */
void totals_mark_starved(struct totals *, const struct table *);
void totals_clear_starved(struct totals *);

void totals_gap(struct totals *, const char *cause);
void totals_free(struct totals *);

#endif
