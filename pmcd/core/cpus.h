/* SPDX-License-Identifier: BSD-2-Clause */

/* Sets of CPUs, and their spelling: "0-3,8". */

#ifndef PMCD_CORE_CPUS_H
#define PMCD_CORE_CPUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/fault.h"

#define CPUS_MAX 2048
#define CPUS_TEXT_MAX (CPUS_MAX * 4) /* enough for any set */

struct cpus {
	uint64_t bits[CPUS_MAX / 64];
};

#define CPUS_FOREACH(cpu, set)                        \
	for (int cpu = cpus_next(set, 0); (cpu) >= 0; \
	     (cpu) = cpus_next(set, (cpu) + 1))

void cpus_add(struct cpus *, int);
void cpus_add_all(struct cpus *, const struct cpus *);
void cpus_remove(struct cpus *, int);
bool cpus_has(const struct cpus *, int);
bool cpus_has_all(const struct cpus *, const struct cpus *subset);
int cpus_count(const struct cpus *);

/* The first member that is not below the given CPU, or -1. */
int cpus_next(const struct cpus *, int);

int cpus_parse(struct cpus *, const char *, struct fault *);
char *cpus_format(const struct cpus *, char[CPUS_TEXT_MAX]);

#endif
