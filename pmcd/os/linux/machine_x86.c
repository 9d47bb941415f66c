/* SPDX-License-Identifier: BSD-2-Clause */

/* Runs CPUID on any one CPU, on Linux. */

#include <cpuid.h>
#include <sched.h>

#include "os/machine.h"

int
machine_cpuid(int cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	cpu_set_t before[CPUS_MAX / CPU_SETSIZE], only[CPUS_MAX / CPU_SETSIZE];

	if (cpu != -1) {
		CPU_ZERO_S(sizeof(only), only);
		CPU_SET_S(cpu, sizeof(only), only);
		if (sched_getaffinity(0, sizeof(before), before) == -1 ||
		    sched_setaffinity(0, sizeof(only), only) == -1)
			return (-1);
	}
	__cpuid_count(leaf, subleaf, regs[0], regs[1], regs[2], regs[3]);
	return (cpu == -1 ? 0 : sched_setaffinity(0, sizeof(before), before));
}
