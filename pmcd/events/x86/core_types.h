/* SPDX-License-Identifier: BSD-2-Clause */

/* What the kernel makes of a hybrid CPU's core types. */

#ifndef PMCD_EVENTS_X86_CORE_TYPES_H
#define PMCD_EVENTS_X86_CORE_TYPES_H

#include "x86/model.h"

/*
 * Gives the name and perf's type of the PMU in sysfs that counts a core type.
 * A kernel that does not know a hybrid CPU has one PMU for all of its types.
 */
const char *core_type_pmu(
    const struct x86_pmu *, int core_type, uint32_t *perf_type);

/*
 * Drops the codes that were left to a kernel that lacks them, unless all are.
 */
void core_types_drop_absent(const struct x86_pmu *, struct encoding *);

#endif
