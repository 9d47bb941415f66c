/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * The core's objects, and how they are kept safe.
 *
 * Requests run one at a time with the CPUs held.  They alone make and free
 * tables, contexts and lanes, and free one only after unlinking it and
 * interrupting every CPU that had it in its seat.  So the hot paths count no
 * references, and nothing waits for a grace period.
 *
 * A CPU's state is its own, used with interrupts off.  Between pmk_cpu_enter()
 * and pmk_cpu_leave() its NMI handler only takes note, and the work is done on
 * leaving.  The NMI handler takes no lock.
 *
 * There are three kinds of spin lock:
 *
 *	pmk_members	the ids, and which thread is in which context.  A task
 *			switch never takes it.
 *	a bucket's	its chain of threads, their contexts and their views.
 *			The chain and the contexts change under pmk_members too.
 *	a context's	its lanes, totals and sets of CPUs.
 *
 * A bucket's may be taken under pmk_members; nothing else nests.
 */

#ifndef PMCD_KMOD_CORE_H
#define PMCD_KMOD_CORE_H

#include "bank.h"
#include "ring.h"

enum pmk_type {
	PMK_TYPE_TABLE,
	PMK_TYPE_CONTEXT,
	PMK_TYPE_VIEW
};

/* The first member of all that has an id. */
struct pmk_object {
	struct pmk_object *next;
	uint32_t id;
	enum pmk_type type;
};

struct pmk_table {
	struct pmk_object object;
	unsigned references; /* its id, and each CPU and lane */
	uint32_t flags;
	uint32_t nslices;
	/* All that any slice asks of a CPU. */
	uint32_t nslots;
	uint32_t counters;
	uint32_t pairs;
	uint32_t setting_flags;
	uint64_t sampled_bits;
	uint64_t select_bits[PMK_UNITS];
	uint64_t longest[PMK_UNITS]; /* of the periods that are not timed */
	uint64_t extra_bits[PMK_EXTRAS];
	struct pmk_slice slices[];
};

/* A place in a table. */
struct pmk_place {
	struct pmk_table *table;
	uint32_t slice;
	uint32_t used_ns;
};

/* A context's table on some CPUs. */
struct pmk_lane {
	struct pmk_lane *next;
	struct pmk_place place;
	struct pmk_cpus cpus;
};

struct pmk_ctx {
	struct pmk_object object;

	struct pmk_context successors; /* under pmk_members */
	struct pmk_thread *members;
	uint64_t threads, missed, privileged;

	struct pmk_spin lock;
	struct pmk_lane *lanes;
	uint32_t nslots;
	struct pmk_total *totals;
	uint64_t time_ns[2];
	struct pmk_cpus running; /* that have it in their seats */
	struct pmk_cpus visited; /* those, and where its counters may coast */
};

struct pmk_thread {
	struct pmk_thread *chain; /* in its bucket */
	const void *task;
	struct pmk_ctx *context;
	struct pmk_viewer *viewers;
	int cpu; /* that has it in its seat, or -1 */
	struct pmk_thread *next, **previous; /* in its context */
	struct pmk_phases phases;
};

/* A thread with its context at one moment; both NULL for an unwatched task. */
struct pmk_occupant {
	struct pmk_thread *thread;
	struct pmk_ctx *context;
};

/* Whom a CPU is charging, and under which table. */
struct pmk_seat {
	struct pmk_thread *thread;
	struct pmk_ctx *context;
	struct pmk_place *home; /* where the place came from and goes back to */
	struct pmk_place place;
	bool in_lane; /* the table is the context's */
	bool live;
};

struct pmk_cpu {
	unsigned id;
	bool online;
	bool live; /* online, with the PMU acquired */
	bool busy;
	bool deferred; /* an NMI came while busy, at this frame */
	struct pmk_frame frame;

	struct pmk_seat seat;
	struct pmk_place own;
	uint64_t since_ns; /* all is charged up to here */
	uint64_t timer_ns; /* when the timer is set for, or 0 */

	uint64_t window_ns; /* the throttle's: see pmi.c */
	uint64_t spent_ns;
	unsigned skip;
	uint64_t callers[PMK_CALLERS_MAX]; /* of the sample under way */

	unsigned rank;		   /* in the set of the request under way */
	struct pmk_table *retired; /* by the request under way */
	uint32_t dirty_uncore;	   /* see batch.c */
	struct pmk_writer writer;
	struct pmk_bank bank;
	uint64_t time_ns;
	struct pmk_total totals[PMK_SLOTS_MAX];
};

typedef void pmk_cpu_fn(struct pmk_cpu *, void *);

/* cpus.c: the machine's CPUs.  Those never seen online are NULL. */
extern struct pmk_cpu *pmk_cpus[PMK_CPUS_MAX];
extern bool pmk_acquired;

#define PMK_FOREACH_CPU(id, set)                       \
	for (int id = pmk_set_next(set, 0); (id) >= 0; \
	     (id) = pmk_set_next(set, (id) + 1))

#define PMK_SET_WORD(set, id) ((set)->bits[(unsigned)(id) / 64])
#define PMK_SET_BIT(id) PMK_BIT((unsigned)(id) % 64)
#define pmk_set_add(set, id) (PMK_SET_WORD(set, id) |= PMK_SET_BIT(id))
#define pmk_set_remove(set, id) (PMK_SET_WORD(set, id) &= ~PMK_SET_BIT(id))
#define pmk_set_has(set, id) ((PMK_SET_WORD(set, id) & PMK_SET_BIT(id)) != 0)

int pmk_set_next(const struct pmk_cpus *, int from);

struct pmk_cpu *pmk_cpu_find(uint64_t id);
struct pmk_cpu *pmk_this_cpu(void);
void pmk_cpus_changed(void);

/* Checks a set from user space, and ranks and counts its CPUs. */
int pmk_cpus_check(const struct pmk_cpus *, size_t *count);

/*
 * Runs a function for each CPU of a set: on it and entered if it is online,
 * and here if not.  The second skips the offline, and survives faults.
 */
void pmk_cpus_call(const struct pmk_cpus *, pmk_cpu_fn *, void *);
void pmk_cpus_visit(const struct pmk_cpus *, pmk_cpu_fn *, void *);

void pmk_cpus_release(void);
int pmk_do_info(union pmk_argument *);
int pmk_do_acquire(union pmk_argument *);

/*
 * seat.c: charges all up to now and puts the right table in force, on an
 * entered CPU.  The first checks the counters in use, the second all of them.
 */
pmk_cpu_fn pmk_seat_settle, pmk_seat_audit;

/* Audits, and leaves no thread in the seat. */
void pmk_seat_empty(struct pmk_cpu *);

/* Adds what a counter has counted since it was last charged. */
void pmk_total_add(struct pmk_total *, const struct pmk_counter *, uint64_t ns);

/* sample.c: logs a counter that is due, with a unit's words or NULL. */
void pmk_sample_log(struct pmk_cpu *, unsigned counter, uint64_t period,
    const struct pmk_frame *, const uint64_t *ibs, uint64_t now);

/* pmi.c */
void pmk_cpu_enter(struct pmk_cpu *);
void pmk_cpu_leave(struct pmk_cpu *);

/* batch.c.  The first needs faults to be survivable. */
bool pmk_uncore_running(const struct pmk_cpu *);
void pmk_uncore_clear(struct pmk_cpu *);
extern bool pmk_uncore_held;
int pmk_do_batch(union pmk_argument *);

/* object.c.  Finding needs pmk_members, except in a request. */
extern struct pmk_spin pmk_members;

unsigned long pmk_lock(struct pmk_spin *); /* and turn interrupts off */
void pmk_unlock(struct pmk_spin *, unsigned long);
int pmk_object_add(struct pmk_object *, enum pmk_type);
void *pmk_object_find(uint32_t id, enum pmk_type);
void pmk_object_drop(struct pmk_object *);
void pmk_objects_drop(void);
int pmk_do_drop(union pmk_argument *);

/* table.c.  Releasing NULL does nothing. */
void pmk_table_release(struct pmk_table *);
int pmk_do_load(union pmk_argument *);
int pmk_do_bind(union pmk_argument *);

/* context.c */
int pmk_context_bind(
    struct pmk_ctx *, struct pmk_table *, const struct pmk_cpus *);
void pmk_context_destroy(struct pmk_ctx *);
int pmk_do_context(union pmk_argument *);
int pmk_do_read_context(union pmk_argument *);

/* thread.c.  Finding needs pmk_members or the bucket's lock. */
extern uint64_t pmk_nthreads;

struct pmk_spin *pmk_thread_lock(const void *task);
struct pmk_thread *pmk_thread_find(const void *task);

/* Finds a task's thread, if it has one, and notes the CPU that will seat it. */
struct pmk_occupant pmk_thread_seat(const void *task, unsigned cpu);

void pmk_threads_let_go(struct pmk_ctx *);
int pmk_do_move(union pmk_argument *);

/* view.c.  Charging is for the counters that ran, before they are cleared. */
void pmk_views_charge(const struct pmk_thread *, const struct pmk_bank *,
    uint32_t ran, uint64_t ns);
void pmk_views_end(struct pmk_thread *);
void pmk_view_revoke(struct pmk_viewer *);
int pmk_do_view(union pmk_argument *);

#endif
