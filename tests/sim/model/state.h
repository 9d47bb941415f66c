/* SPDX-License-Identifier: BSD-2-Clause */

/* The model's registers, shared by its own files only. */

#ifndef MODEL_STATE_H
#define MODEL_STATE_H

#include "family.h"

#define GENERAL_MAX 10
#define FIXED_MAX 4
#define PACKAGE_MAX 8
#define EXTRAS_MAX 6
#define RAISED_MAX 512
#define MILLION 1000000

#define BIT(n) (UINT64_C(1) << (n))
#define BITS(n) (BIT(n) - 1)

#define SELECT_USER BIT(16)
#define SELECT_KERNEL BIT(17)
#define SELECT_EDGE BIT(18)
#define SELECT_INTERRUPT BIT(20)
#define SELECT_ANY_THREAD BIT(21)
#define SELECT_ENABLE BIT(22)
#define SELECT_INVERT BIT(23)
#define SELECT_IN_TX BIT(32)
#define SELECT_IN_TX_CP BIT(33)
#define SELECT_GUEST BIT(40)
#define SELECT_HOST BIT(41)

#define FIXED_KERNEL 1
#define FIXED_USER 2
#define FIXED_ANY_THREAD 4
#define FIXED_INTERRUPT 8

#define GLOBAL_FIXED(n) BIT(32 + (n))
#define GLOBAL_METRICS BIT(48)

#define IBS_REGISTERS 12 /* from the fetch control to the branch target */

struct core {
	struct family family;
	uint64_t select[GENERAL_MAX], counter[GENERAL_MAX];
	uint64_t fixed_control, fixed[FIXED_MAX];
	uint64_t enable, status;
	uint64_t extra[EXTRAS_MAX]; /* by the first row with that address */
	uint64_t force_abort, misc_enable;
	uint64_t slots[8]; /* PERF_METRICS' classes, by byte */
	uint64_t metrics;  /* that register's value */
	uint64_t held;	   /* by another agent, in global-enable layout */
	uint64_t loaded;   /* written since they last counted, likewise */
	uint64_t ibs[IBS_REGISTERS];
	uint64_t ibs_counts[2], ibs_tagged[2]; /* of fetches, and of ops */
	uint64_t hundredths[GENERAL_MAX +
	    FIXED_MAX];			  /* of an event, not yet counted */
	uint64_t millionths[GENERAL_MAX]; /* likewise, of a raised one */
	unsigned interrupts;		  /* raised so far */
	bool interrupt;
};

/* The machine has one package. */
struct package {
	uint64_t select[PACKAGE_MAX], counter[PACKAGE_MAX];
	uint64_t enable, clock_control, clock;
};

/* One call of pmu_raise(). */
struct raised {
	uint64_t select;
	enum pmu_signal signal;
	uint64_t per_million;
};

struct pmu {
	struct pmu_record record;
	enum pmu_writes writes;
	uint64_t firmware; /* in global-enable layout */
	uint64_t dead;	   /* likewise */
	int percent;	   /* of the events that the counters see */
	int lost_pmi;	   /* unless 0, one in so many is lost */
	uint32_t missing;  /* architectural events */
	struct package package;
	struct raised raised[RAISED_MAX];
	int nraised;
	int cpus;
	struct core core[];
};

/* Whether a CPU has all of these traits. */
static inline bool
has(const struct core *core, unsigned int traits)
{
	return ((core->family.traits & traits) == traits);
}

/* The other thread of a CPU's core, or NULL. */
struct core *pmu_sibling(struct pmu *, int cpu);

/* An extra register's storage, which may be the sibling's; or NULL. */
uint64_t *pmu_extra(struct pmu *, int cpu, uint32_t msr, uint64_t *valid);

void pmu_misuse(struct pmu *, int cpu, const char *what, int counter);

/* raise.c.  False if the select's event has not been given a rate. */
bool raised_millionths(const struct pmu *, const struct core *, uint64_t select,
    const uint64_t *step, uint64_t *millionths);

/* ibs.c.  A register that is absent has no storage. */
uint32_t ibs_abilities(const struct core *);
uint64_t *ibs_register(struct core *, int index, uint64_t *valid);
void ibs_write(struct pmu *, int cpu, int index, uint64_t);
void ibs_run(
    struct core *, enum pmu_ring, const uint64_t *step, uint64_t repeats);
uint64_t ibs_repeats_to_interrupt(const struct core *, const uint64_t *step);
bool ibs_is_programmed(const struct core *);

#endif
