/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * The counters of one CPU: the only code that programs them.  It all runs on
 * that CPU with interrupts off, and the caller keeps its NMI handler out.
 *
 * Every running counter, sampling or not, is loaded with a negative number and
 * interrupts when it reaches zero.  So none can wrap unseen, and one whose top
 * bit is clear is one that has fired.  The global enable bits stay set from
 * pmk_counters_take() to pmk_counters_give(); only the local ones start and
 * stop.
 *
 * When its task leaves the CPU, a counter may be stopped lazily: it runs on,
 * charged to no one, so that neither that switch nor the task's return has to
 * write a register.  A lazy counter counts other users' work, so none is lazy
 * while user mode could read it.
 */

#ifndef PMCD_KMOD_COUNTERS_H
#define PMCD_KMOD_COUNTERS_H

#include "pmu.h"

/* How far a sampling slot had got in its period when it left its counter. */
struct pmk_saved_period {
	uint64_t key, tag;
	uint64_t period, elapsed;
	uint64_t ran_ns;
};

struct pmk_periods {
	struct pmk_saved_period list[PMK_SAMPLED_MAX];
	unsigned victim;
};

struct pmk_counter {
	struct pmk_setting setting;
	uint64_t select; /* what its select, or its nibble, should hold */
	uint64_t mask;	 /* of its width */
	uint64_t last;	 /* its value when last read or loaded */

	/* Not yet charged. */
	uint64_t count, overflows, lost;

	uint64_t period;	     /* in force, or 0 if it only counts */
	uint64_t elapsed;	     /* of the period */
	struct pmk_periods *periods; /* saves those two while it is off */
	bool due; /* a period has ended without a sample yet */

	/*
	 * With PMK_TIMED: when the last sample was taken, not counting time off
	 * the counter, and how many periods have ended since.
	 */
	uint64_t began_ns, ended;
};

/* Each uint32_t is a set of counters, unless it says otherwise. */
struct pmk_counters {
	struct pmk_pmu pmu;
	uint32_t usable; /* neither held nor stolen; 0 unless taken */
	uint32_t running;
	uint32_t lazy;	  /* running, but charged to no one */
	uint32_t lazy_ok; /* may become lazy, if running */
	uint32_t stopped; /* just now, so that their values are known */
	uint32_t ibs_running;
	uint32_t enabled;	/* in the global control, by the module */
	uint32_t dirty_extras;	/* the extra registers that were written */
	uint64_t fixed_control; /* with other owners' bits, as last read */
	uint64_t expected_ns;	/* until when a late interrupt may come */

	/* What was verified since trusted_ns is believed for PMK_TRUST_NS. */
	uint64_t trusted_ns;
	uint32_t trusted; /* are as the module left them */
	bool exposed;	  /* user mode can read the counters */

	uint64_t extra[PMK_EXTRAS];
	struct pmk_periods periods;
	struct pmk_counter counters[PMK_UNITS];
};

/* Which counters a change of slice verifies.  Only the first stops lazily. */
enum pmk_check {
	PMK_AT_SWITCH, /* those to be charged or written, unless trusted */
	PMK_IN_USE,    /* those that run or are to be written */
	PMK_ALL
};

/* Forgets what has not been charged. */
#define pmk_counter_clear(c) ((c)->count = (c)->overflows = (c)->lost = 0)

/* Adds what a counter has counted since it was last charged. */
static inline void
pmk_total_add(
    struct pmk_total *total, const struct pmk_counter *counter, uint64_t ns)
{
	total->count += counter->count;
	total->running_ns += ns;
	total->overflows += counter->overflows;
	total->lost += counter->lost;
}

/*
 * Only in a visit.  The first finds the counters that others hold, and writes
 * nothing.  The second does that too, and tests and takes the rest.
 */
bool pmk_counters_find_held(struct pmk_counters *);
int pmk_counters_take(struct pmk_counters *);

/* Clears all but the extra registers.  No counter may be running. */
void pmk_counters_give(struct pmk_counters *);

/*
 * Gives up those of some counters that another agent has reprogrammed, with
 * what they have counted.  False if there were any.  An NMI may have cut into
 * the kernel's own use of the global control, so its handler skips that.
 */
bool pmk_counters_verify(struct pmk_counters *, uint32_t counters, bool global);

/*
 * A change of slice is a stop and then a start, both given the new slice and
 * the running thread's saved periods, or NULL.  A counter whose setting stays
 * the same is left alone.  The stop returns the counters and IBS units that ran
 * for the old slice; their counts are up to date until the start.
 */
uint32_t pmk_counters_stop(struct pmk_counters *, const struct pmk_slice *,
    struct pmk_periods *, enum pmk_check, uint64_t now);
void pmk_counters_start(
    struct pmk_counters *, const struct pmk_slice *, struct pmk_periods *);

/* Brings a running counter up to date.  True if it has fired. */
bool pmk_counters_read(struct pmk_counters *, unsigned counter);

/* Loads a counter, just read, to fire when 1 + skip periods have ended. */
void pmk_counters_load(struct pmk_counters *, unsigned counter, unsigned skip);

/* Notes that an overflow was dealt with before its interrupt came. */
void pmk_counters_expect(struct pmk_counters *);

/* The running counters that have fired.  It changes nothing. */
uint32_t pmk_counters_fired(const struct pmk_counters *);

/* The module's counters that the status register flags, if there is one. */
uint32_t pmk_counters_flagged(const struct pmk_counters *);
void pmk_counters_acknowledge(const struct pmk_counters *, uint32_t counters);

/*
 * Call this only when no CPU counts: on Nehalem, a core's threads share them.
 */
void pmk_counters_clear_extras(struct pmk_counters *);

/* period.c: where a sampling counter or IBS unit is in its period. */
void pmk_period_resume(struct pmk_counters *, struct pmk_counter *,
    const struct pmk_setting *, struct pmk_periods *thread);
void pmk_period_suspend(struct pmk_counter *);
void pmk_period_advance(struct pmk_counter *, uint64_t events);

/* Whether a running counter can go on unchanged under a new setting. */
bool pmk_period_stays(struct pmk_counters *, const struct pmk_counter *,
    const struct pmk_setting *, struct pmk_periods *thread);

/* Chooses the next period of a PMK_TIMED counter whose period has ended. */
void pmk_period_adapt(struct pmk_counter *, uint64_t now, uint64_t most);

/* ibs.c: these do for IBS units what those above do for counters. */
void pmk_ibs_stop(
    struct pmk_counters *, const struct pmk_slice *, struct pmk_periods *);
void pmk_ibs_start(
    struct pmk_counters *, const struct pmk_slice *, struct pmk_periods *);
void pmk_ibs_disable(struct pmk_counters *); /* all, and unread */
uint32_t pmk_ibs_fired(const struct pmk_counters *);
void pmk_ibs_load(struct pmk_counters *, unsigned unit, unsigned skip);

/* Brings a unit that has fired up to date.  False if it is another's now. */
bool pmk_ibs_read(
    struct pmk_counters *, unsigned unit, uint64_t words[PMK_IBS_WORDS]);

/* The address that was tagged: 0 if none was, and the fallback if unknown. */
uint64_t pmk_ibs_address(const struct pmk_pmu *, unsigned unit,
    const uint64_t *words, uint64_t fallback);

uint64_t pmk_ibs_period_max(const struct pmk_pmu *, unsigned unit);
bool pmk_ibs_allows(const struct pmk_pmu *, unsigned unit, uint64_t select_bits,
    uint64_t longest);

/* Private to counters.c and ownership.c. */
uint64_t pmk_counters_to_global(uint32_t counters);
uint32_t pmk_counters_from_global(uint64_t global);
void pmk_counters_idle(struct pmk_counters *, uint32_t counters);

#endif
