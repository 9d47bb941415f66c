/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A register-level model of x86 PMUs.  It shares no table with the driver, so
 * that it can catch the driver's mistakes, and is stricter than silicon.  It
 * has no clock and no lock: its host says what each CPU did, delivers the
 * interrupts and serialises the calls.
 */

#ifndef MODEL_PMU_H
#define MODEL_PMU_H

#include <stdbool.h>
#include <stdint.h>

/* What a CPU does.  Each family has its own event codes for these. */
enum pmu_signal {
	PMU_INSTRUCTIONS,
	PMU_BRANCHES,
	PMU_BRANCH_MISSES,
	PMU_CONDITIONALS,
	PMU_CALLS,
	PMU_RETURNS,
	PMU_LOADS,
	PMU_STORES,
	PMU_L1D_MISSES,
	PMU_L1I_MISSES,
	PMU_DTLB_MISSES,
	PMU_ITLB_MISSES,
	PMU_CACHE_REFERENCES,
	PMU_CACHE_MISSES,
	PMU_MULTIPLIES,
	PMU_DIVIDES,
	PMU_FLOPS,
	PMU_CYCLES,
	PMU_REF_CYCLES,
	PMU_BUS_CYCLES,
	PMU_FRONTEND_STALLS,
	PMU_BACKEND_STALLS,
	PMU_RECOVERY_CYCLES,
	PMU_UOPS,
	PMU_UOPS_ISSUED,
	PMU_SLOTS,
	PMU_FRONTEND_SLOTS,
	PMU_BACKEND_SLOTS,
	PMU_OFFCORE,	  /* once for each request bit in the extra register */
	PMU_MEMORY_READS, /* the uncore's or the northbridge's */
	PMU_MEMORY_WRITES,
	PMU_OTHER, /* any event code that the family's table does not list */
	PMU_SIGNALS
};

enum pmu_ring {
	PMU_KERNEL,
	PMU_USER,
	PMU_RINGS,	      /* of the host */
	PMU_GUEST = PMU_RINGS /* a virtual machine, in its kernel mode */
};

enum pmu_writes {
	PMU_WRITES_WORK,
	PMU_WRITES_REFUSED,
	PMU_WRITES_DROPPED
};

/* What software did wrong.  A correct driver leaves both counts at zero. */
struct pmu_record {
	uint64_t faults;  /* accesses that raised #GP */
	uint64_t misuses; /* accepted, but miscounts or harms another owner */
	char last[128];
};

/*
 * IBS tags an instruction at one of these, by the ring.  Its ops take turns to
 * be a load that misses everything, a store that hits, and a taken branch that
 * was mispredicted.  Every other fetch misses.
 */
#define PMU_IBS_USER_ADDRESS 0x402000
#define PMU_IBS_KERNEL_ADDRESS 0xffffffff82000000
#define PMU_IBS_SLOT 1 /* of its interrupt */

struct pmu;

extern const char *const pmu_signal_names[PMU_SIGNALS];

/*
 * The specification is a family's name, then options after commas:
 *
 *	counters=N	general counters, such as 8 without Hyper-Threading
 *	version=N	the architectural version that CPUID reports
 *	narrow		no full-width writes
 *	missing=N	CPUID reports architectural event N missing
 *	no-e-cores	firmware has turned a hybrid CPU's E-cores off
 *	smt		CPUs 2n and 2n+1 share a core, and its errata
 *	tfa		the TSX force-abort register guards counter 3
 *	ibs		IBS, as that family of AMD's has it
 *	hyperv		CPUID names Hyper-V
 *	firmware=N	firmware runs counter N (or FN) on every CPU
 *	writes=refused, writes=dropped
 *	dead=N		counter N (or FN) keeps what is written, and never
 *			counts
 *	lost-pmi=N	each CPU loses every Nth overflow interrupt
 *	percent=N	the counters see that share of the events
 *
 * On hybrid families the odd CPUs are the E-cores, and on arl_h every second of
 * those is a low-power one.  Returns NULL if the specification is bad.
 */
struct pmu *pmu_create(const char *specification, int cpus);
void pmu_destroy(struct pmu *);

/* Family names in turn, then NULL. */
const char *pmu_family_name(int);

/* Puts a CPU's registers in their power-on state. */
void pmu_reset(struct pmu *, int cpu);

/* Edits the PMU's part of an answer: EAX, EBX, ECX, EDX. */
void pmu_cpuid(const struct pmu *, int cpu, uint32_t leaf, uint32_t subleaf,
    uint32_t answer[4]);

/* Whether this is a PMU register on any family. */
bool pmu_owns(uint32_t msr);

/* These return false for a general-protection fault. */
bool pmu_rdmsr(struct pmu *, int cpu, uint32_t msr, uint64_t *);
bool pmu_wrmsr(struct pmu *, int cpu, uint32_t msr, uint64_t);
bool pmu_rdpmc(struct pmu *, int cpu, uint32_t index, uint64_t *);

/* Makes a CPU repeat a step, which holds an amount of each signal. */
void pmu_run(struct pmu *, int cpu, enum pmu_ring,
    const uint64_t step[PMU_SIGNALS], uint64_t repeats);

/*
 * Makes an event occur so many times for each million of a signal, on every
 * CPU's general counters, in place of what the family's table says.  The event
 * is a select's event, unit mask, edge, any-thread, invert and threshold bits.
 * Its rates for different signals add up.  Returns false if the select has
 * other bits, or there are too many rates.
 */
bool pmu_raise(
    struct pmu *, uint64_t select, enum pmu_signal, uint64_t per_million);

/* How many repeats would raise an interrupt; UINT64_MAX if none would. */
uint64_t pmu_repeats_to_interrupt(
    struct pmu *, int cpu, enum pmu_ring, const uint64_t step[PMU_SIGNALS]);

/* Whether the CPU has raised an interrupt since the last call. */
bool pmu_take_interrupt(struct pmu *, int cpu);

/* Whether delivering an interrupt masks the performance LVT entry. */
bool pmu_masks_lvt(const struct pmu *);

/*
 * The back door, which is never refused or recorded.  A poke is another
 * agent's write: a select that it enables is that agent's, until it pokes the
 * select clear.  Both return false if the register is absent.
 */
bool pmu_peek(struct pmu *, int cpu, uint32_t msr, uint64_t *);
bool pmu_poke(struct pmu *, int cpu, uint32_t msr, uint64_t);

/* The address of a general counter or its select; 0 past the last. */
uint32_t pmu_select_msr(const struct pmu *, int cpu, int counter);
uint32_t pmu_counter_msr(const struct pmu *, int cpu, int counter);

/* The event and unit-mask bits that count a signal; 0 if none do. */
uint64_t pmu_event_bits(const struct pmu *, int cpu, enum pmu_signal);

/* Whether any select, or fixed or package control, is not zero. */
bool pmu_is_programmed(const struct pmu *, int cpu);

void pmu_set_writes(struct pmu *, enum pmu_writes);
const struct pmu_record *pmu_record(const struct pmu *);

#endif
