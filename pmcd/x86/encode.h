/* SPDX-License-Identifier: BSD-2-Clause */

/* The translation of an event's fields into a code that the PMU accepts. */

#ifndef PMCD_X86_ENCODE_H
#define PMCD_X86_ENCODE_H

#include "x86/pmu.h"

#define SELECT_EVENT UINT64_C(0xff)
#define SELECT_UMASK UINT64_C(0xff00)
#define SELECT_CODE (SELECT_EVENT | SELECT_UMASK)
#define SELECT_USER (UINT64_C(1) << 16)
#define SELECT_KERNEL (UINT64_C(1) << 17)
#define SELECT_EDGE (UINT64_C(1) << 18)
#define SELECT_PIN (UINT64_C(1) << 19)
#define SELECT_INTERRUPT (UINT64_C(1) << 20)
#define SELECT_ANYTHREAD (UINT64_C(1) << 21)
#define SELECT_ENABLE (UINT64_C(1) << 22)
#define SELECT_INVERT (UINT64_C(1) << 23)
#define SELECT_CMASK UINT64_C(0xff000000)
#define SELECT_SLOTS UINT64_C(0x0400) /* the fixed counter's pseudo code */

/* Above bit 31 the vendors differ. */
#define INTEL_IN_TX (UINT64_C(1) << 32)
#define INTEL_IN_TX_CP (UINT64_C(1) << 33)
#define INTEL_EQ (UINT64_C(1) << 36)
#define INTEL_UMASK2 (UINT64_C(0xff) << 40)
#define AMD_EVENT_HIGH (UINT64_C(0xf) << 32)
#define AMD_GUEST (UINT64_C(1) << 40)
#define AMD_HOST (UINT64_C(1) << 41)

/* Bits of a code's extras, in the module's order. */
#define EXTRA_OFFCORE_0 0x1
#define EXTRA_OFFCORE_1 0x2
#define EXTRA_OFFCORE (EXTRA_OFFCORE_0 | EXTRA_OFFCORE_1)
#define EXTRA_LATENCY 0x4
#define EXTRA_FRONTEND 0x8

#define NO_EVENT UINT64_MAX
#define UNCORE_CLOCK 0xff /* the select that stands for its fixed counter */

struct x86_event {
	uint64_t select;
	uint64_t extra;	 /* the value for an extra register, or 0 */
	uint32_t extras; /* the registers that it is meant for; 0 if not said */
	uint64_t limit; /* if not 0, the only counters that its source allows */
	bool from_file; /* an event file may know more than the tables */
	bool uncore;
};

/*
 * Looks up one of perf's hardware events, or cache events, by its config.  The
 * select is NO_EVENT for a cache event that the core type is known to lack.
 */
bool x86_generic(const struct x86_pmu *, int core_type, bool cache,
    uint64_t config, struct x86_event *);

/* Whether this PMU has the uncore that the module drives. */
bool x86_has_uncore(const struct x86_pmu *);

/*
 * Fills in all of a code but its type, given the encoding's flags.  Refuses a
 * bit that this PMU reserves, and an event that none of its counters counts.
 */
int x86_encode(const struct x86_pmu *, int core_type, const struct x86_event *,
    uint32_t flags, struct code *, struct fault *);

/* Returns why the module cannot count an event of EVENT_CORE, or NULL. */
const char *x86_obstacle(const struct x86_pmu *, const struct encoding *);

#endif
