/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * The counters of one CPU: the only code that programs them.  It all runs on
 * that CPU with interrupts off, and the caller keeps its NMI handler out.
 *
 * Every running counter, sampling or not, is loaded with a negative number and
 * interrupts when it reaches zero.  So none can wrap unseen, and one whose top
 * bit is clear is one that has fired.  The global enable bits stay set from
 * pmk_bank_take() to pmk_bank_give(); only the local ones start and stop.
 *
 * A counter that a task leaves behind may coast: it runs on for no one, so that
 * neither that switch nor the task's return has to write a register.  It then
 * counts other users' work, so none coasts while user mode could read it.
 */

#ifndef PMCD_KMOD_BANK_H
#define PMCD_KMOD_BANK_H

#include "pmu.h"

/* How far a sampling slot that is off the counters had got in its period. */
struct pmk_phase {
	uint64_t key, tag;
	uint64_t period, elapsed;
	uint64_t ran_ns;
};

struct pmk_phases {
	struct pmk_phase list[PMK_SAMPLED_MAX];
	unsigned victim;
};

struct pmk_counter {
	struct pmk_setting setting;
	uint64_t select; /* what its select, or its nibble, should hold */
	uint64_t mask;	 /* of its width */
	uint64_t last;	 /* its value when last read or loaded */

	/* Not yet charged. */
	uint64_t count, overflows, lost;

	uint64_t period;	   /* in force, or 0 if it only counts */
	uint64_t elapsed;	   /* of the period */
	struct pmk_phases *phases; /* keeps those two while it is off */
	bool due;		   /* a period has ended without a sample yet */

	/* If timed: the last sample, less the time off; the periods since. */
	uint64_t began_ns, ended;
};

/* Each uint32_t is a set of counters, unless it says otherwise. */
struct pmk_bank {
	struct pmk_pmu pmu;
	uint32_t usable; /* neither held nor stolen; 0 unless taken */
	uint32_t running;
	uint32_t coasting;  /* running, but for no one */
	uint32_t may_coast; /* if running */
	uint32_t stopped;   /* just now, so that their values are known */
	uint32_t ibs_running;
	uint32_t enabled;	/* in the global control, by the module */
	uint32_t dirty_extras;	/* the extra registers that were written */
	uint64_t fixed_control; /* with other owners' bits, as last read */
	uint64_t expected_ns;	/* until when a late interrupt may come */

	/* What has been found since trusted_ns, and holds for PMK_TRUST_NS. */
	uint64_t trusted_ns;
	uint32_t trusted; /* are as the module left them */
	bool exposed;	  /* user mode can read the counters */

	uint64_t extra[PMK_EXTRAS];
	struct pmk_phases phases;
	struct pmk_counter counters[PMK_UNITS];
};

/* Which counters a change of slice verifies.  Only the first lets any coast. */
enum pmk_check {
	PMK_AT_SWITCH, /* those to be charged or written, unless trusted */
	PMK_IN_USE,    /* those that run or are to be written */
	PMK_ALL
};

/* Forgets what has not been charged. */
#define pmk_counter_clear(c) ((c)->count = (c)->overflows = (c)->lost = 0)

/* Finds the held counters and proves the rest.  Faults must be survivable. */
int pmk_bank_take(struct pmk_bank *);

/* Clears all but the extra registers.  No counter may be running. */
void pmk_bank_give(struct pmk_bank *);

/*
 * Gives up those of some counters that another agent has reprogrammed, with
 * what they have counted.  False if there were any.  An NMI may have cut into
 * the kernel's own use of the global control, so its handler skips that.
 */
bool pmk_bank_verify(struct pmk_bank *, uint32_t counters, bool global);

/*
 * A change of slice is a stop and then a start, given the same slice
 * and the running thread's phases, or NULL.  Counters that stay are left alone.
 * The stop returns the counters and IBS units that ran for the old slice, and
 * they are up to date until the start.
 */
uint32_t pmk_bank_stop(struct pmk_bank *, const struct pmk_slice *,
    struct pmk_phases *, enum pmk_check, uint64_t now);
void pmk_bank_start(
    struct pmk_bank *, const struct pmk_slice *, struct pmk_phases *);

/* Brings a running counter up to date.  True if it has fired. */
bool pmk_bank_read(struct pmk_bank *, unsigned counter);

/* Aims a counter, just read, at the end of its period, or so many later. */
void pmk_bank_load(struct pmk_bank *, unsigned counter, unsigned skip);

/* Notes that an overflow was dealt with before its interrupt came. */
void pmk_bank_expect(struct pmk_bank *);

/* The running counters that have fired.  It changes nothing. */
uint32_t pmk_bank_fired(const struct pmk_bank *);

/* The module's counters that the status register flags, if there is one. */
uint32_t pmk_bank_flagged(const struct pmk_bank *);
void pmk_bank_acknowledge(const struct pmk_bank *, uint32_t counters);

/* For when no CPU is counting, as on Nehalem a core's threads share them. */
void pmk_bank_clear_extras(struct pmk_bank *);

/* phase.c: where a sampling counter or IBS unit is in its period. */
void pmk_phase_resume(struct pmk_bank *, struct pmk_counter *,
    const struct pmk_setting *, struct pmk_phases *thread);
void pmk_phase_suspend(struct pmk_counter *);
void pmk_phase_advance(struct pmk_counter *, uint64_t events);

/* Whether a running one can go on as it is under a new setting. */
bool pmk_phase_stays(struct pmk_bank *, const struct pmk_counter *,
    const struct pmk_setting *, struct pmk_phases *thread);

/* Chooses a timed one's next period, when its last has just ended. */
void pmk_phase_adapt(struct pmk_counter *, uint64_t now, uint64_t most);

/* ibs.c: the same for IBS as the functions above are for counters. */
void pmk_ibs_stop(
    struct pmk_bank *, const struct pmk_slice *, struct pmk_phases *);
void pmk_ibs_start(
    struct pmk_bank *, const struct pmk_slice *, struct pmk_phases *);
uint32_t pmk_ibs_fired(const struct pmk_bank *);
void pmk_ibs_load(struct pmk_bank *, unsigned unit, unsigned skip);

/* Brings a unit that has fired up to date.  False if it is another's now. */
bool pmk_ibs_read(
    struct pmk_bank *, unsigned unit, uint64_t words[PMK_IBS_WORDS]);

/* The address that was tagged: 0 if none was, and the fallback if unknown. */
uint64_t pmk_ibs_address(const struct pmk_pmu *, unsigned unit,
    const uint64_t *words, uint64_t fallback);

uint64_t pmk_ibs_period_max(const struct pmk_pmu *, unsigned unit);
bool pmk_ibs_allows(const struct pmk_pmu *, unsigned unit, uint64_t select_bits,
    uint64_t longest);

/* Private to bank.c and claim.c. */
uint64_t pmk_bank_global(uint32_t counters);
uint32_t pmk_bank_counters(uint64_t global);
void pmk_bank_idle(struct pmk_bank *, uint32_t counters);

#endif
