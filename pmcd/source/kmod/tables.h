/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Equal group lists on equal counters share one table, unless it rotates.  A
 * rotating table has one owner, and is replaced as that owner uses it up.
 */

#ifndef PMCD_SOURCE_KMOD_TABLES_H
#define PMCD_SOURCE_KMOD_TABLES_H

#include "source/kmod/kmod.h"
#include "source/kmod/slots.h"

/* The counters that a table may use. */
struct constraints {
	int kind;
	struct placement empty;
};

/* Where a table is to be in force. */
struct table_owner {
	uint32_t context; /* 0 for the CPUs themselves */
	struct cpus cpus;
	uint32_t modes; /* of its own events; the reference counts in no more */
};

struct table {
	LIST_ENTRY(table) link;
	unsigned refs;
	uint32_t id;	  /* the module's; it changes at each renewal */
	unsigned reached; /* the furthest slice that the log has shown */
	struct table_owner owner;
	struct constraints constraints;
	struct group_list groups;
	struct slot **held;	  /* the groups' slots */
	struct schedule schedule; /* whose events are slot numbers */
	struct slot *reference;	  /* for a fixed counter that would be idle */
	struct table_slot {
		struct kmod_assignment assignment;
		struct sample_setting setting;
		bool wanted;
	} * slots; /* by number */
	unsigned nslots, nheld;
	unsigned nwanted, nstarved; /* distinct slots of its groups */
};

#define table_rotates(table) ((table) != NULL && (table)->schedule.rotates)

bool constraints_equal(const struct constraints *, const struct constraints *);

/* Holds a table that counts the groups, and loads a new one if need be. */
struct table *table_get(const struct constraints *, const struct group_list *,
    const struct table_owner *, struct fault *);
void table_release(struct table *);

/* Whether any table has no room for one of its events. */
bool table_any_starves(void);

/* Iterates over the rotating tables, starting from NULL. */
struct table *table_next_rotating(struct table *);

/* Records that the log shows a table to have reached a slice. */
void table_note_progress(uint32_t id, unsigned slice);

/* Adds the focus of these requests' sessions, for the next renewal only. */
void table_add_focus(struct table *, const struct request_list *);

/* Replaces a rotating table's slices with ones that go on from where it is. */
int table_renew(struct table *, struct fault *);

#endif
