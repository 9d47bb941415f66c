/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The tables in which CPUs differ.  A model is a set of CPUID model numbers
 * with one name.  A uarch (microarchitecture) says how one core type counts,
 * and many models share one.
 */

#ifndef PMCD_X86_MODEL_H
#define PMCD_X86_MODEL_H

#include "x86/encode.h"

/* perf's hardware events, in the order of its ABI. */
enum generic {
	CYCLES,
	INSTRUCTIONS,
	CACHE_REFERENCES,
	CACHE_MISSES,
	BRANCHES,
	BRANCH_MISSES,
	BUS_CYCLES,
	STALLS_FRONTEND,
	STALLS_BACKEND,
	REF_CYCLES,
	GENERICS
};

/* The parts of a cache event's config, also as in perf's ABI. */
enum {
	L1D,
	L1I,
	LLC,
	DTLB,
	ITLB,
	BPU,
	NODE
};
#define LOAD 0
#define STORE 0x100
#define PREFETCH 0x200
#define MISS 0x10000

/* Each table of rows ends with one that is all zero. */
struct x86_cache {
	uint32_t config;
	uint64_t select, extra;
};

/* The first rule that matches an event says which general counters it has. */
struct x86_rule {
	uint8_t first, last;  /* the event's low byte is in this range, */
	uint64_t mask, value; /* its select has this value under the mask, */
	bool several;	      /* and if this is set, several unit-mask bits */
	uint32_t counters;
	uint32_t traits;
	const char *refusal; /* set if no counter can count it */
};

#define ON(first, last) ((UINT32_MAX >> (31 - (last))) & UINT32_MAX << (first))
#define EVERY UINT32_MAX

/* These start a rule: for a range, one event, or umask << 8 | event. */
#define RANGE(a, b) .first = (a), .last = (b)
#define EVENT(event) RANGE(event, event)
#define BITS(event, m, v) EVENT(event), .mask = (m), .value = (v)
#define CODE(code) BITS((code) % 256, SELECT_CODE, code)

/* A code that reads an extra register. */
struct x86_extra {
	uint16_t code;
	uint32_t extra; /* EXTRA_* */
	uint64_t bits;	/* the valid ones, or 0 for the model's off-core bits */
	uint64_t implied; /* the value, if the event has only one */
};

#define QUIRK_LEGACY_AMD 0x01	  /* no high event bits, no guest or host bit */
#define QUIRK_SIX_COUNTERS 0x02	  /* the rules are for the six counters only */
#define QUIRK_NORTHBRIDGE 0x04	  /* some events are CODE_PACKAGE */
#define QUIRK_LEAKS 0x08	  /* some events are CODE_LEAKS */
#define QUIRK_SHARED_EXTRAS 0x10  /* a core's threads share them */
#define QUIRK_BRANCH_MISSES 0x20  /* AAJ80: another event must stand in */
#define QUIRK_FORCE_ABORT 0x40	  /* counter 3 may conflict with RTM */
#define QUIRK_UNKNOWN_EXTRAS 0x80 /* the table may lack extra registers */
#define QUIRK_UNCHARTED 0x100	  /* the rules cover only the generic events */

struct x86_uarch {
	const uint64_t *generics; /* GENERICS selects, 0 for none */
	const struct x86_cache *caches;
	const struct x86_rule *rules;
	const struct x86_extra *extras;
	unsigned quirks;

	/* What CPUID would typically say, for x86_describe(). */
	uint8_t version, general, fixed /* a bit each */, width;
};

#define MODEL_TSX 0x02	    /* it typically has TSX */
#define MODEL_IBS 0x04	    /* it typically has IBS */
#define MODEL_P6 0x08	    /* it has two counters that CPUID does not show */
#define MODEL_NO_PEBS 0x10  /* PEBS is unusable, whatever CPUID says */
#define MODEL_E_COUNTS 0x20 /* leaf 0xa always has the E-cores' counts */
#define MODEL_REVISED 0x40  /* the next row is a later revision of it */

struct x86_model {
	const char *name, *title;
	unsigned family;     /* 0 for any */
	const char *numbers; /* in hex, as "4e 55/0-4 60-7f"; NULL for any */
	const struct x86_uarch *uarch;
	unsigned flags;
	uint64_t offcore;		/* the valid bits of its registers */
	const char *uncore;		/* libpfm4's name for it, or NULL */
	const struct x86_uarch *e_core; /* if it is hybrid */
	uint32_t native;		/* its cores' typical native model */

	/* If some of its E-cores are of the native model before the others'. */
	const struct x86_uarch *low_power;
};

/* The first row that matches is used.  The last named row matches any CPU. */
extern const struct x86_model x86_intel_models[], x86_amd_models[];

/* These stand in for a CPU, or for E-cores, that the tables do not know. */
extern const struct x86_model x86_unknown_model;
extern const struct x86_uarch x86_architectural;

/* A core's type, in the top byte of its core_id. */
#define CORE_ID_TYPE 0xff000000U
#define CORE_ID_E 0x20000000U
#define CORE_ID_P 0x40000000U

const struct x86_model *x86_find_model(
    enum x86_vendor, unsigned family, unsigned model_number, unsigned stepping);

#endif
