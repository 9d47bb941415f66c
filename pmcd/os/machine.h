/* SPDX-License-Identifier: BSD-2-Clause */

/* The processors and the clock.  The simulator links its own. */

#ifndef PMCD_OS_MACHINE_H
#define PMCD_OS_MACHINE_H

#include <stdint.h>

#include "base/fault.h"
#include "core/cpus.h"

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* Returns CLOCK_MONOTONIC in nanoseconds. */
uint64_t machine_now(void);

int machine_online(struct cpus *, struct fault *);

/* Returns one more than the highest number that a CPU could ever have. */
int machine_cpu_limit(void);

/* What some CPUs are threads of. */
struct topology {
	unsigned cpus, cores;
	unsigned sockets; /* 0 if the kernel does not say */
};

int machine_topology(
    const struct cpus *online, struct topology *, struct fault *);

/* Whether the kernel keeps a count of cycles on every CPU, to detect hangs. */
bool machine_has_watchdog(void);

/* Whether virtual machines may drive the PMU's registers themselves. */
bool machine_has_mediated_pmu(void);

/*
 * On x86, gets EAX to EDX of a CPUID leaf on one CPU, or with -1 on the current
 * one. Returns -1 if the daemon cannot run on that CPU.
 */
int machine_cpuid(int cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4]);

#endif
