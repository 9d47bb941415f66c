/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The device is open only while the PMU is held, so that an idle daemon keeps
 * out neither perf, nor another daemon, nor an unloading of the module.
 */

#ifndef PMCD_SOURCE_KMOD_MODULE_H
#define PMCD_SOURCE_KMOD_MODULE_H

#include "kmod/abi.h"
#include "source/kmod/kmod.h"

int module_acquire(struct fault *);
void module_release(void);

/* -1 unless the PMU is held. */
int module_fd(void);

/* The length of a slice, which stays the same while the PMU is held. */
uint64_t module_slice_ns(void);

/* A failure is logged, and leaves errno set.  The fault may be NULL. */
int module_call(unsigned long request, void *, struct fault *);
void module_drop(uint32_t id);
void module_cpus(struct pmk_cpus *, const struct cpus *);

/* Fails with errno set, to EIO if the CPU refused an operation.  No log. */
int module_batch(
    int cpu, const struct pmk_op *, unsigned count, struct pmk_result *);

/* A reading for each CPU, lowest first, for the caller to free; or NULL. */
struct pmk_cpu_reading *module_read_cpus(
    const struct cpus *, unsigned nslots, struct fault *);
const struct pmk_cpu_reading *module_next_reading(
    const struct pmk_cpu_reading *, unsigned nslots);

/* Every CPU that has been online while the PMU was held. */
const struct cpus *module_known(void);

/*
 * Returns whether any CPU has come, or lost a counter, since the last survey,
 * and adds those that lost one to the set.
 */
bool module_survey(struct cpus *robbed);

/* Whether a kind of core has the extra registers that an event may use. */
bool module_takes_extra(int kind, const struct code *);

#endif
