/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Matches a hybrid CPU's core types to the kernel's PMUs.  A kernel that knows
 * the CPU has a PMU for each type, which counts only on that type's CPUs.  One
 * that does not has a single PMU, which takes any code on any CPU.
 *
 * A set of core types has a bit for each.  Events outside EVENT_CORE have only
 * type 0.
 */

#ifndef PMCD_SOURCE_PERF_CORE_TYPES_H
#define PMCD_SOURCE_PERF_CORE_TYPES_H

#include "core/encoding.h"

/* Returns the types that have all of a group's events. */
unsigned perf_core_types(const struct encoding *, unsigned size);

/* Returns the types whose codes a CPU may take.  It accepts at most one. */
unsigned perf_core_types_on_cpu(
    const struct encoding *, unsigned size, int cpu);

/*
 * Returns the types for each of which a thread needs one copy of a group.  With
 * none it needs a copy for each CPU instead, as the kernel cannot tell the
 * types apart.
 */
unsigned perf_core_types_on_thread(const struct encoding *, unsigned size);

/* Whether a group counts on every type that has a CPU online. */
bool perf_covers_core_types(const struct encoding *, unsigned size);

#endif
