/* SPDX-License-Identifier: BSD-2-Clause */

/* Tells which core, die, socket and NUMA node each CPU is in. */

#ifndef PMCCTL_BASE_OS_CPUS_H
#define PMCCTL_BASE_OS_CPUS_H

#include <stddef.h>

struct os_cpu {
	int cpu, core, die, socket, node;
};

/* Returns the online CPUs in no order, for free(3), or dies. */
struct os_cpu *os_list_cpus(size_t *count);

#endif
