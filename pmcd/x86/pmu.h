/* SPDX-License-Identifier: BSD-2-Clause */

/* An x86 PMU, as CPUID describes it.  Nothing in x86/ does I/O. */

#ifndef PMCD_X86_PMU_H
#define PMCD_X86_PMU_H

#include "base/fault.h"
#include "core/cpus.h"
#include "core/encoding.h"

#define X86_MSR_MISC_ENABLE 0x1a0

enum x86_vendor {
	X86_OTHER,
	X86_INTEL,
	X86_AMD
};

/*
 * One core type.  A hybrid machine's P-cores are type 0 and its E-cores type 1.
 * Low-power E-cores are type 2 where their PMU differs from the other E-cores'.
 */
struct x86_core_type {
	const char *name; /* cpu, or one of x86_hybrid_names */
	const struct x86_uarch *uarch;
	struct cpus cpus;  /* those that were online at detection */
	uint64_t counters; /* those that exist; see core/encoding.h */
	uint64_t unsafe;   /* those that an erratum rules out */
	int width, fixed_width;
	uint64_t select_bits; /* the bits that an event may set */
	uint32_t missing;     /* CPUID's bits for absent architectural events */
	uint32_t core_id;     /* CPUID's type << 24 | native model, or 0 */
};

struct x86_pmu {
	const struct x86_model *model;
	const char *name;  /* libpfm4's where it has one: "skx" */
	const char *title; /* "Skylake-X" */
	char id[48];	   /* "GenuineIntel-6-55-4" */
	char vendor_name[13];
	enum x86_vendor vendor;
	uint32_t signature; /* CPUID's word that holds the next three */
	unsigned family, model_number, stepping;
	int version; /* Intel's architectural one; 2 for PerfMonV2; else 0 */

	/* With no PMU there is one core type, which has no counters. */
	int core_type_count;
	struct x86_core_type core_types[CORE_TYPES_MAX];

	/* General counter n's registers are at these plus n * stride. */
	uint32_t select_msr, counter_msr, stride;
	uint32_t global_msr; /* the global enable register, or 0 */

	bool typical; /* made up by x86_describe() */
	bool guest;
	char hypervisor[13];	   /* its signature, for a guest */
	const char *pebs_obstacle; /* why there is no PEBS; NULL if there is */
	bool pt, ibs, tsx;
	uint32_t ibs_abilities; /* as CPUID has them */

	/* These are set only where events or errata depend on them. */
	struct cpus leaders;  /* the first CPU of each package */
	struct cpus siblings; /* the second thread of each core */
};

/* Linux's names for the PMUs of a hybrid CPU's core types. */
extern const char *const x86_hybrid_names[CORE_TYPES_MAX];

/* Gives EAX to EDX of a leaf on a CPU, or with -1 on any CPU. */
typedef int x86_cpuid(int cpu, uint32_t leaf, uint32_t subleaf, uint32_t[4]);

/*
 * Reads about a dozen leaves on any one CPU.  It visits each online CPU only
 * where they can differ: on hybrid machines, and to find leaders and siblings.
 */
void x86_detect(struct x86_pmu *, x86_cpuid *, const struct cpus *online);

/* Adds what only Intel's MSRs show.  Pass 0 for one that cannot be read. */
void x86_refine(struct x86_pmu *, uint64_t misc_enable);

/* The same, for the PMU that arch.detect() found. */
void x86_refine_detected(uint64_t misc_enable);

/*
 * Describes a typical machine with one thread a core, given a PMU's name or
 * vendor-family-model[-stepping].
 */
int x86_describe(struct x86_pmu *, const char *name, struct fault *);

/*
 * Makes a typical machine of a model that the tables lack a hybrid one, which
 * has the core type with this core_id.  For any other it does nothing.
 */
void x86_describe_core_type(struct x86_pmu *, uint32_t core_id);

/*
 * The host is the PMU that events are encoded for.  The caller keeps it alive.
 * Until one is set, or after NULL, it is an unknown CPU without counters.
 */
void x86_set_host(const struct x86_pmu *);
const struct x86_pmu *x86_host(void);

#endif
