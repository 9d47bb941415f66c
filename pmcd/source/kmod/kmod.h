/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Counts hardware events through the module.
 *
 *	source.c  the operations that the core calls
 *	commit.c  the order in which their changes reach the module
 *	module.c  having the PMU, and what each CPU offers
 *	slot.c    numbers for encodings, which all targets share
 *	lease.c   slots that sample, and outlet.c, queues of their samples
 *	demand.c  lists of the groups that are wanted
 *	layout.c  which CPUs can share a table, and binding tables to them
 *	pins.c    refusing what would displace a pinned event
 *	plan.c    the tables in the module, and who shares them
 *	rota.c    from a demand to the scheduler, and from that to a table
 *	turns.c   replacing rotating tables as they are used up
 *	cohort.c  the module's contexts: threads that the same sessions watch
 *	books.c   reading the module's totals
 *	ring.c    reading its log
 *	journal.c sorting the log by CPU and cohort
 *	ledger.c  from the totals and the log to tallies
 *	view.c    descriptors through which a thread reads its own totals
 *	uncore.c  the counters of a Nehalem package, apart from all the above
 */

#ifndef PMCD_SOURCE_KMOD_KMOD_H
#define PMCD_SOURCE_KMOD_KMOD_H

#include "core/event_group.h"

struct event_base;

extern const struct source kmod_source;

int kmod_init(struct event_base *, struct fault *);
void kmod_fini(void);

/* Takes the PMU ahead of any lane, or says why that cannot be done. */
int kmod_acquire(struct fault *);

/* Gives it back, unless there are lanes. */
void kmod_relax(void);

/* Answers as kmod_acquire() would, but leaves the PMU held or not, as it was.
 */
int kmod_check(struct fault *);

bool kmod_has_pmu(void);
bool kmod_in_use(void);

/* Where a member of a running lane is counted. */
struct kmod_assignment {
	unsigned slot; /* equal for all that share the counter */
	uint64_t counters;
	uint64_t select;
	bool rotating;
	bool starved; /* pinned events, or lost counters, leave it no room */
};

struct kmod_assignment kmod_assignment(
    const struct instance *, unsigned member);

/* A CPU's counters while the PMU is acquired; all 0 for an unknown CPU. */
struct kmod_capabilities {
	int kind;
	uint64_t counters;
	uint64_t held;	 /* by firmware or another agent, when pmcd came */
	uint64_t stolen; /* reprogrammed by another since */
};

struct kmod_capabilities kmod_capabilities(int cpu);

/* A register of the acquired PMU; 0 if it cannot be read. */
uint64_t kmod_read_msr(int cpu, uint32_t address);

#endif
