/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCD_EVENTS_X86_KERNEL_PMU_H
#define PMCD_EVENTS_X86_KERNEL_PMU_H

#include "x86/model.h"

/*
 * Gives the name and perf's type of the PMU in sysfs that counts a core type.
 * A kernel that does not know a hybrid CPU has one PMU for all of its types.
 */
const char *core_type_pmu(
    const struct x86_pmu *, int core_type, uint32_t *perf_type);

#endif
