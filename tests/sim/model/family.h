/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The model's tables.  An event code is 0xUUEEE: the unit mask above a 12-bit
 * event.  Every list ends with a row of zeroes.
 */

#ifndef MODEL_FAMILY_H
#define MODEL_FAMILY_H

#include "pmu.h"

enum trait {
	INTEL = 1 << 0,
	V1 = 1 << 1, /* architectural versions, each with those before it */
	V2 = 1 << 2,
	V3 = 1 << 3,
	V4 = 1 << 4,
	V5 = 1 << 5,
	V6 = 1 << 6,
	FULL_WIDTH = 1 << 7,
	TSX = 1 << 8,
	FORCE_ABORT = 1 << 9,
	METRICS = 1 << 10,
	UNCORE = 1 << 11, /* Nehalem's */
	SMT = 1 << 12,
	SMT_LEAKS = 1 << 13,  /* events D0-D3 corrupt the sibling's counter */
	SMT_EXTRAS = 1 << 14, /* siblings share the extra registers */
	HYBRID = 1 << 15,
	E_CORE = 1 << 16,
	HYPER_V = 1 << 17,
	AMD = 1 << 18,
	LONG_EVENTS = 1 << 19, /* 12-bit events, guest-only and host-only */
	EXTENDED = 1 << 20,
	PERFMON_V2 = 1 << 21,
	PAIRS = 1 << 22,
	NB_SHARED = 1 << 23, /* northbridge events on the core counters */
	NB_OWN = 1 << 24,    /* northbridge counters of their own */
	IBS = 1 << 25,
	LEAF_23 = 1 << 26,  /* CPUID describes each core type's counters */
	METRICS_2 = 1 << 27 /* PERF_METRICS has level 2 */
};

struct code {
	uint32_t code;
	enum pmu_signal signal;
};

/* The first row that matches an event gives the counters that count it. */
struct limit {
	uint16_t first, last; /* events */
	uint8_t care, umask;  /* matches if (unit mask & care) == umask */
	uint16_t counters;
};

struct extra {
	uint32_t msr;
	uint32_t code;
	uint64_t valid;
};

struct family {
	const char *name;
	int family, model, stepping;
	int counters, fixed, width;
	unsigned int traits;
	const struct code *codes[2]; /* the first match wins */
	const struct limit *limits;
	const struct extra *extras;
	int least_period;
	const struct family *e_core, *low_power;
	int native; /* the core's own model number */
};

extern const struct family families[];

extern const struct code codes_p6[], codes_architectural[], codes_core2[],
    codes_nehalem[], codes_sandy_bridge[], codes_skylake[],
    codes_sapphire_rapids[], codes_e_core[], codes_amd[], codes_k7[],
    codes_zen1[], codes_zen2[], codes_package[];

extern const struct limit limits_p6[], limits_core_duo[], limits_core2[],
    limits_nehalem[], limits_westmere[], limits_sandy_bridge[],
    limits_ivy_bridge[], limits_haswell[], limits_broadwell[], limits_skylake[],
    limits_ice_lake[], limits_sapphire_rapids[], limits_lion_cove[],
    limits_e_core[], limits_15h[], limits_zen[];

#endif
