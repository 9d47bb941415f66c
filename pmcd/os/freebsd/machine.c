/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads the clock, the online CPUs and CPUID on FreeBSD. */

#include <sys/param.h>
#include <sys/cpuset.h>
#include <sys/sysctl.h>

#include <cpuid.h>
#include <errno.h>
#include <string.h>

#include "os/machine.h"
#include "proto/clock.h"

uint64_t
machine_now(void)
{
	return (proto_clock_ns(CLOCK_MONOTONIC));
}

int
machine_online(struct cpus *cpus, struct fault *fault)
{
	cpuset_t all;

	if (cpuset_getaffinity(
		CPU_LEVEL_ROOT, CPU_WHICH_PID, -1, sizeof(all), &all) == -1)
		return (fail(fault, FAULT_RESOURCES, "cannot list the CPUs: %s",
		    strerror(errno)));
	*cpus = (struct cpus){ 0 };
	for (int cpu = 0; cpu < MIN(CPU_SETSIZE, CPUS_MAX); cpu++)
		if (CPU_ISSET(cpu, &all))
			cpus_add(cpus, cpu);
	return (0);
}

int
machine_cpu_limit(void)
{
	return (CPUS_MAX);
}

int
machine_topology(
    const struct cpus *online, struct topology *topology, struct fault *fault)
{
	int cores = 0;
	size_t size = sizeof(cores);

	(void)fault;
	if (sysctlbyname("kern.smp.cores", &cores, &size, NULL, 0) == -1 ||
	    cores < 1)
		cores = cpus_count(online);
	*topology = (struct topology){ .cpus = (unsigned)cpus_count(online),
		.cores = (unsigned)cores };
	return (0);
}

bool
machine_has_mediated_pmu(void)
{
	return (false);
}

bool
machine_has_watchdog(void)
{
	return (false);
}

static int
run_on(const cpuset_t *set)
{
	return (cpuset_setaffinity(
	    CPU_LEVEL_WHICH, CPU_WHICH_TID, -1, sizeof(*set), set));
}

int
machine_cpuid(int cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	cpuset_t before, only;

	if (cpu != -1) {
		CPU_SETOF(cpu, &only);
		if (cpuset_getaffinity(CPU_LEVEL_WHICH, CPU_WHICH_TID, -1,
			sizeof(before), &before) == -1 ||
		    run_on(&only) == -1)
			return (-1);
	}
	__cpuid_count(leaf, subleaf, regs[0], regs[1], regs[2], regs[3]);
	return (cpu == -1 ? 0 : run_on(&before));
}
