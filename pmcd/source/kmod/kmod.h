/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Counts hardware events through the module.  Each file uses only those below.
 *
 *	source.c    the operations that the core calls, and views
 *	uncore.c    the counters of a Nehalem package, apart from all the rest
 *	commit.c    the order in which changes reach the module, and rotation
 *	fit.c       refusing what does not fit, or would displace a pinned event
 *	collect.c   reading the module's totals, and draining its rings
 *	contexts.c  the threads that the same sessions count
 *	totals.c    from the module's totals and log to counts
 *	bindings.c  which CPUs share a table, and binding tables to them
 *	tables.c    from a list of groups to the slices of a table
 *	sampling.c  slots that sample, and the queues of their samples
 *	slots.c     numbers for encodings, and lists of groups of them
 *	abilities.c what it can count, and what is in the registers
 *	device.c    holding the PMU, each CPU's counters, and the rings
 *
 * On any other architecture than x86-64, absent.c is linked instead.
 */

#ifndef PMCD_SOURCE_KMOD_KMOD_H
#define PMCD_SOURCE_KMOD_KMOD_H

#include "core/event_group.h"

struct event_base;

extern const struct source kmod_source;

#define GAP_YIELDED "it was not measured while the PMU was handed over to perf"

/* The function is called from the event loop once the module has yielded. */
int kmod_init(struct event_base *, void (*on_yield)(void), struct fault *);
void kmod_fini(void);

/*
 * Takes the PMU before any instance is open, or says why it cannot.  Unless the
 * backend is set to kmod, the module yields it as soon as perf asks.
 */
int kmod_acquire(struct fault *);

/* Answers as kmod_acquire() would, but takes nothing.  Call kmod_relax() next.
 */
int kmod_inspect(struct fault *);

/* Ends an inspection, and releases the PMU unless an instance is open. */
void kmod_relax(void);

/* Inspects, and ends the inspection. */
int kmod_check(struct fault *);

bool kmod_in_use(void);

/* Whether the open instances have stopped counting, because perf has the PMU.
 */
bool kmod_has_yielded(void);

/* Whether the PMU is held on other terms than the backend now asks for. */
bool kmod_terms_changed(void);

/* Where a member of a running instance is counted. */
struct kmod_assignment {
	unsigned slot; /* equal for all that share the counter */
	uint64_t counters;
	uint64_t select;
	bool rotating;
	bool starved; /* pinned events, or lost counters, leave it no room */
};

struct kmod_assignment kmod_assignment(
    const struct instance *, unsigned member);

/* A CPU's counters once acquired or inspected; all 0 for an unknown CPU. */
struct kmod_capabilities {
	int kind;
	uint64_t counters;
	uint64_t held;	 /* by firmware or another agent, when pmcd came */
	uint64_t stolen; /* reprogrammed by another since */
};

struct kmod_capabilities kmod_capabilities(int cpu);

/* What is programmed on a counter of that CPU; 0 if it cannot be read. */
uint64_t kmod_read_select(int cpu, int counter);

/* Learns what only its registers tell of the acquired or inspected PMU. */
void kmod_examine(void);

/* These return why the module cannot count an event, or sample it, or NULL. */
const char *kmod_obstacle(const struct encoding *);
const char *kmod_sampling_obstacle(const struct encoding *);

/* Whether perf is likely to have generic events whose codes pmcd lacks. */
bool kmod_is_uncharted(void);

#endif
