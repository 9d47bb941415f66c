/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCD_SOURCE_KMOD_COLLECT_H
#define PMCD_SOURCE_KMOD_COLLECT_H

#include "source/kmod/contexts.h"

int collect_cpus(const struct cpus *, struct fault *);
int collect_context(struct context *, struct fault *);

/* Hands the rings' records to the totals, tables and samplers concerned. */
void collect_rings(void);

/* Looks for CPUs that have come, gone or lost a counter, as every read does. */
void collect_cpu_changes(void);

/* Set when that finds any, and cleared when a commit acts on them. */
extern bool cpus_changed;

#endif
