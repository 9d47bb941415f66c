/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* What one CPU's PMU has, and where its registers are. */

#ifndef PMCD_KMOD_PMU_H
#define PMCD_KMOD_PMU_H

#include "../os.h"

#define PMK_BIT(n) (1ULL << (n))
#define PMK_ONES(n) (PMK_BIT(n) - 1)
#define PMK_NITEMS(array) (sizeof(array) / sizeof((array)[0]))

/* Keeps a function out of line, so that it slows no switch that skips it. */
#define PMK_RARE __attribute__((__noinline__))

/* Runs i over the bits of a mask, from the lowest. */
#define PMK_FOREACH(i, mask)                                         \
	for (uint32_t i##_rest = (mask), i;                          \
	     i##_rest != 0 && ((i) = __builtin_ctz(i##_rest), true); \
	     i##_rest &= i##_rest - 1)

#define PMK_GENERAL ((uint32_t)PMK_ONES(PMK_FIXED))
#define PMK_IBS_UNITS ((uint32_t)(PMK_BIT(PMK_IBS_FETCH) | PMK_BIT(PMK_IBS_OP)))

#define PMK_SEL_EVENT 0xffffULL /* with the unit mask */
#define PMK_SEL_USER PMK_BIT(16)
#define PMK_SEL_KERNEL PMK_BIT(17)
#define PMK_SEL_PIN PMK_BIT(19)
#define PMK_SEL_INTERRUPT PMK_BIT(20)
#define PMK_SEL_ANYTHREAD PMK_BIT(21)
#define PMK_SEL_ENABLE PMK_BIT(22)
#define PMK_SEL_IN_TX PMK_BIT(32)
#define PMK_SEL_CHECKPOINT PMK_BIT(33)
#define PMK_SEL_RUN (PMK_SEL_ENABLE | PMK_SEL_INTERRUPT)

#define PMK_MSR_CAPABILITIES 0x345
#define PMK_MSR_FIXED_CONTROL 0x38d

#define PMK_HAS_INTEL 0x001
#define PMK_HAS_CAPABILITIES 0x002
#define PMK_HAS_IN_USE 0x004
#define PMK_HAS_MISC_ENABLE 0x008
#define PMK_HAS_UNCORE 0x010
#define PMK_HAS_PAIRS 0x020
#define PMK_HAS_ONE_ENABLE 0x040  /* P6: select 0 enables both counters */
#define PMK_HAS_SHORT_WRITE 0x080 /* a counter takes 32 bits, with a sign */
#define PMK_HAS_AAK100 0x100	  /* Nehalem's miscounting erratum */
#define PMK_HAS_BDM11 0x200	  /* Broadwell: periods of 64n only */
#define PMK_HAS_ERRATUM_420 0x400 /* family 10h stops IBS in two steps */
#define PMK_HAS_E_COUNTS 0x800	  /* leaf 0xa describes the E-cores */
#define PMK_HAS_LOW_POWER 0x1000  /* its Crestmont cores are kind 2 */

/* What IBS can do, as CPUID has it. */
#define PMK_IBS_SHOWS_COUNT 0x0008
#define PMK_IBS_COUNTS_OPS 0x0010
#define PMK_IBS_TARGET 0x0020
#define PMK_IBS_LONG_PERIOD 0x0040
#define PMK_IBS_CHECKS_ADDRESS 0x0080
#define PMK_IBS_L3_MISSES 0x0800
#define PMK_IBS_LATENCY 0x1000

/* Register n is at its base plus n strides.  A base of 0: there is none. */
struct pmk_layout {
	uint32_t select, counter, fixed, stride;
	uint32_t status, control, clear;
};

struct pmk_pmu {
	struct pmk_description desc;
	uint32_t has;
	uint32_t ibs;
	unsigned ibs_slot; /* of its interrupt */
	struct pmk_layout msrs;
	struct pmk_layout legacy; /* the general counters' first MSRs */
};

extern const uint32_t pmk_extra_msrs[PMK_EXTRAS];

/* Describes this CPU, with interrupts off and faults survivable. */
int pmk_pmu_detect(struct pmk_pmu *);

/* The bits that a select may have on one counter. */
uint64_t pmk_pmu_select_bits(const struct pmk_pmu *, unsigned counter);

uint32_t pmk_pmu_select_msr(const struct pmk_layout *, unsigned counter);
uint32_t pmk_pmu_counter_msr(const struct pmk_layout *, unsigned counter);

/* Writes to a register and reads it back.  Faults must be survivable. */
bool pmk_pmu_keeps(uint32_t msr, uint64_t value);

#endif
