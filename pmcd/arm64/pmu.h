/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * An arm64 machine's core PMUs, as Linux describes them in sysfs.  There is one
 * for each kind of core.  The kernel places events on their counters, so pmcd
 * needs only their number, to make groups that fit.
 */

#ifndef PMCD_ARM64_PMU_H
#define PMCD_ARM64_PMU_H

#include "core/cpus.h"
#include "core/encoding.h"

#define ARM64_INSTRUCTIONS 0x08
#define ARM64_CYCLES 0x11
#define ARM64_EVENT_BITS 0xffff
#define ARM64_CYCLE_COUNTER COUNTER_BIT(COUNTER_FIXED)

struct arm64_part {
	uint32_t midr;	  /* with only the implementer and the part number */
	const char *name; /* libpfm4's, where it has one */
	const char *title;
};

struct arm64_core_type {
	char name[32]; /* of its PMU, such as "armv8_pmuv3_0" */
	uint32_t perf_type;
	struct cpus cpus; /* online or not */
	uint32_t midr;	  /* the register that identifies a core, or 0 */
	const struct arm64_part *part;
	long capacity;	   /* larger for a faster core */
	unsigned slots;	   /* in a cycle, or 0 */
	bool standard;	   /* it has the architecture's event numbers */
	uint64_t lacking;  /* a bit for each of the first 64 of those */
	uint64_t counters; /* as in core/encoding.h */
};

struct arm64_pmu {
	bool present; /* if not, its one core type has no name or counters */
	int core_type_count;
	struct arm64_core_type core_types[CORE_TYPES_MAX];
	char id[48]; /* as in proto/event_map.h */
	char title[96];
};

void arm64_detect(const struct cpus *online);
const struct arm64_pmu *arm64_host(void);

/* An unknown part gets a row that stands for any. */
const struct arm64_part *arm64_find_part(uint32_t midr);

/* Returns NULL if no part has that name. */
const struct arm64_part *arm64_part_named(const char *);

/*
 * Returns how many of a group's first codes the kernel can count together, or
 * -1 if it fails for some other reason.
 */
int arm64_try_group(const struct code *const *, unsigned size);

#endif
