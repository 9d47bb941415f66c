/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * The core's objects, and how they are kept safe.
 *
 * Requests run one at a time with the CPUs held.  They alone make and free
 * tables, contexts and bindings, and free one only after unlinking it and
 * interrupting every CPU on which it was active.  So the hot paths count no
 * references, and nothing waits for a grace period.
 *
 * A CPU's state is its own, used with interrupts off.  Between pmk_cpu_enter()
 * and pmk_cpu_leave() its NMI handler only records the NMI, and the work is
 * done on leaving.  The NMI handler takes no lock.
 *
 * Besides the one in reserve.c, there are three kinds of spin lock:
 *
 *	pmk_members	the ids, and which thread is in which context.  A task
 *			switch never takes it.
 *	a bucket's	its chain of threads, their contexts and their views.
 *			The chain and the contexts change under pmk_members too.
 *	a context's	its bindings, totals and sets of CPUs.
 *
 * A bucket's may be taken under pmk_members; nothing else nests.
 *
 * The files are declared below in order: each calls only those before it.
 */

#ifndef PMCD_KMOD_CORE_H
#define PMCD_KMOD_CORE_H

#include "counters.h"
#include "ring.h"

enum pmk_type {
	PMK_TYPE_TABLE,
	PMK_TYPE_CONTEXT,
	PMK_TYPE_VIEW
};

/* The first member of every structure that has an id. */
struct pmk_object {
	struct pmk_object *next;
	uint32_t id;
	enum pmk_type type;
	void (*destroy)(void *); /* called once the id is dropped */
};

struct pmk_table {
	struct pmk_object object;
	unsigned references; /* its id, and each CPU and binding */
	uint32_t flags;
	uint32_t nslices;
	/* What its slices need of a CPU, taken together. */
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

/* A position in a table. */
struct pmk_cursor {
	struct pmk_table *table;
	uint32_t slice;
	uint32_t used_ns;
};

/* A context's table on some CPUs. */
struct pmk_binding {
	struct pmk_binding *next;
	struct pmk_cursor cursor;
	struct pmk_cpus cpus;
};

struct pmk_ctx {
	struct pmk_object object;

	struct pmk_context successors; /* under pmk_members */
	struct pmk_thread *members;
	uint64_t threads, missed, privileged;

	struct pmk_spin lock;
	struct pmk_binding *bindings;
	uint32_t nslots;
	struct pmk_total *totals;
	uint64_t time_ns[PMK_KINDS], yielded_ns;
	struct pmk_cpus running; /* the CPUs on which it is active */
	struct pmk_cpus visited; /* those, and any with its lazy counters */
};

struct pmk_thread {
	struct pmk_thread *chain; /* in its bucket */
	const void *task;
	struct pmk_ctx *context;
	struct pmk_viewer *viewers;
	int cpu;			     /* on which it is active, or -1 */
	struct pmk_thread *next, **previous; /* in its context */
	struct pmk_periods periods;
};

/* A thread with its context at one moment; both NULL for an unwatched task. */
struct pmk_target {
	struct pmk_thread *thread;
	struct pmk_ctx *context;
};

/* The thread and context that a CPU is charging, and the table in force. */
struct pmk_active {
	struct pmk_thread *thread;
	struct pmk_ctx *context;
	struct pmk_cursor *saved; /* where the cursor is kept meanwhile */
	struct pmk_cursor cursor;
	bool from_context; /* the table is the context's */
	bool live, yielded;
};

struct pmk_cpu {
	unsigned id;
	bool online;
	bool live;    /* online, with the PMU acquired */
	bool yielded; /* if live, it keeps time but has no table in force */
	bool busy;
	bool deferred; /* an NMI came while busy, at this frame */
	struct pmk_frame frame;

	struct pmk_active active;
	struct pmk_cursor own;
	uint64_t since_ns; /* all counts before this time are charged */
	uint64_t timer_ns; /* when the timer is set for, or 0 */

	uint64_t window_ns; /* the throttle's: see pmi.c */
	uint64_t spent_ns;
	uint64_t copy_ns; /* on stack copies, in this interrupt */
	unsigned skip;
	uint64_t callers[PMK_CALLERS_MAX]; /* of the sample under way */

	unsigned rank;		   /* in the set of the request under way */
	struct pmk_table *retired; /* by the request under way */
	uint32_t dirty_uncore;	   /* see batch.c */
	struct pmk_writer writer, copy_writer;
	struct pmk_counters hw;
	uint64_t time_ns, yielded_ns;
	struct pmk_total totals[PMK_SLOTS_MAX];
};

typedef void pmk_cpu_fn(struct pmk_cpu *, void *);

/* cpus.c: the machine's CPUs.  Those never seen online are NULL. */
extern struct pmk_cpu *pmk_cpus[PMK_CPUS_MAX];
extern struct pmk_cpus pmk_online;
extern bool pmk_acquired, pmk_yielded;

#define pmk_has_yielded() __atomic_load_n(&pmk_yielded, __ATOMIC_SEQ_CST)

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
int pmk_do_info(union pmk_argument *);

/* Checks a set from user space, and ranks and counts its CPUs. */
int pmk_cpus_check(const struct pmk_cpus *, size_t *count);

/* object.c.  Outside a request, finding an object needs pmk_members. */
extern struct pmk_spin pmk_members;

unsigned long pmk_lock(struct pmk_spin *); /* also turns interrupts off */
void pmk_unlock(struct pmk_spin *, unsigned long);
int pmk_object_add(struct pmk_object *, enum pmk_type, void (*)(void *));
void *pmk_object_find(uint32_t id, enum pmk_type);
void pmk_object_drop(struct pmk_object *);
void pmk_objects_drop(void);
int pmk_do_drop(union pmk_argument *);

/* table.c.  Releasing NULL does nothing. */
void pmk_table_release(void *table);
bool pmk_table_suits(const struct pmk_table *, const struct pmk_pmu *);
int pmk_do_load(union pmk_argument *);

/* thread_hash.c.  Finding a thread needs pmk_members or the bucket's lock. */
struct pmk_spin *pmk_thread_lock(const void *task);
struct pmk_thread **pmk_thread_link(const void *task);
struct pmk_thread *pmk_thread_find(const void *task);

/* Finds a task's thread, if it has one, and notes the CPU that runs it. */
struct pmk_target pmk_thread_activate(const void *task, unsigned cpu);

/* sample.c logs a counter's sample, with an IBS unit's registers or NULL. */
void pmk_sample_log(struct pmk_cpu *, unsigned counter, uint64_t period,
    const struct pmk_frame *, const uint64_t *ibs, uint64_t now);

/* pmi.c */
void pmk_cpu_enter(struct pmk_cpu *);
void pmk_cpu_leave(struct pmk_cpu *);

/*
 * ipi.c runs a function for each CPU of a set.  An online CPU runs it itself,
 * after pmk_cpu_enter(); the caller runs it for an offline one.  A visit skips
 * offline CPUs, and lets the function survive a faulting MSR access.
 */
void pmk_cpus_call(const struct pmk_cpus *, pmk_cpu_fn *, void *);
void pmk_cpus_visit(const struct pmk_cpus *, pmk_cpu_fn *, void *);

/* view.c.  Charge the counters that ran before their counts are cleared. */
void pmk_views_charge(const struct pmk_thread *, const struct pmk_counters *,
    uint32_t ran, uint64_t ns);
void pmk_views_end(struct pmk_thread *);
int pmk_do_view(union pmk_argument *);

/*
 * switch.c.  On an entered CPU, these charge all counts so far and put the
 * right table in force.  A sync verifies the counters in use, and an audit all
 * of them.  pmk_switch_off() audits, and leaves the CPU charging no thread.
 */
pmk_cpu_fn pmk_switch_sync, pmk_switch_audit;
void pmk_switch_off(struct pmk_cpu *);

/* thread.c */
extern uint64_t pmk_nthreads;

void pmk_threads_detach(struct pmk_ctx *);
int pmk_do_move(union pmk_argument *);

/* context.c */
int pmk_context_bind(
    struct pmk_ctx *, struct pmk_table *, const struct pmk_cpus *);
int pmk_do_context(union pmk_argument *);
int pmk_do_read_context(union pmk_argument *);

/* batch.c.  Call pmk_uncore_running() only in a visit. */
extern bool pmk_uncore_held;

bool pmk_uncore_running(const struct pmk_cpu *);
void pmk_uncore_clear(struct pmk_cpu *);
int pmk_do_batch(union pmk_argument *);

/* reserve.c.  Giving the reservation up also ends a yield. */
int pmk_reserve(const struct pmk_layout *, uint32_t counters, enum pmk_watch,
    bool give_way);
void pmk_unreserve(void);

/* acquire.c */
void pmk_cpus_release(void);
int pmk_do_acquire(union pmk_argument *);
int pmk_do_check(union pmk_argument *);

#endif
