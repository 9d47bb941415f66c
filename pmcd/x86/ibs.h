/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * AMD's instruction-based sampling.  Its two units are placed like counters,
 * and a code's select holds the options of the unit's control register.
 */

#ifndef PMCD_X86_IBS_H
#define PMCD_X86_IBS_H

#include "core/sampler.h"
#include "x86/pmu.h"

#define IBS_WORDS 8 /* the most registers that a sample is decoded from */

enum ibs_unit {
	IBS_FETCH,
	IBS_OP
};

struct ibs_event {
	enum ibs_unit unit;
	bool l3_misses;	  /* sample only what missed the L3 cache */
	bool randomize;	  /* vary the period a little; an op unit always does */
	bool count_ops;	  /* count ops instead of cycles */
	uint64_t latency; /* sample only loads slower than this, unless 0 */
};

#define code_ibs_unit(code) \
	(((code)->allowed & COUNTER_BIT(COUNTER_IBS)) != 0 ? IBS_FETCH : IBS_OP)

/* Returns the units that a PMU has, as a set of counters. */
uint64_t ibs_counters(const struct x86_pmu *);

/* Fills in a code, but not its type.  Returns why the PMU lacks it, or NULL. */
const char *ibs_encode(
    const struct x86_pmu *, const struct ibs_event *, struct code *);

struct periods ibs_periods(const struct x86_pmu *, enum ibs_unit);

/*
 * Fills in a sample's details from its unit's registers, given in the order of
 * their MSRs.  IBS samples every mode, so this returns false for a sample in a
 * mode that the event did not ask for.
 */
bool ibs_decode_sample(
    const struct x86_pmu *, const uint64_t words[IBS_WORDS], struct record *);

#endif
