/* SPDX-License-Identifier: BSD-2-Clause */

/* The self-test's loop and events on x86-64. */

#include <cpuid.h>

#include "pmcctl/selftest/arch.h"

#define CPUID_INTEL_PMU 0xa
#define CPUID_AMD_FEATURES 0x80000001
#define AMD_CORE_COUNTERS (1U << 23)

static void
loop(uint64_t turns)
{
	__asm__ volatile(".balign 16; 1: dec %0; jnz 1b"
			 : "+r"(turns)
			 :
			 : "cc");
}

/* AMD's four oldest counters have no flag, and so are not seen here. */
static bool
claims_pmu(void)
{
	unsigned a, b, c, d;

	if (__get_cpuid(CPUID_INTEL_PMU, &a, &b, &c, &d) && (a & 0xff) != 0 &&
	    (a & 0xff00) != 0)
		return (true);
	return (__get_cpuid(CPUID_AMD_FEATURES, &a, &b, &c, &d) &&
	    (c & AMD_CORE_COUNTERS) != 0);
}

const struct selftest_arch selftest_arch = {
	.loop = loop,
	.claims_pmu = claims_pmu,
	.fixed_counts_instructions = true,
	.general_event = "branches",
	.each_turn = 1,
	.filler_head = "branches/cmask=",
	.filler_tail = "/u",
};
