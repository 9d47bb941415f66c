/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The device is open only while the PMU is held or inspected, so that an idle
 * daemon keeps out neither perf, nor another daemon, nor an unloading of the
 * module.
 */

#ifndef PMCD_SOURCE_KMOD_DEVICE_H
#define PMCD_SOURCE_KMOD_DEVICE_H

#include "kmod/abi.h"
#include "source/kmod/kmod.h"

/*
 * With give_way, the module hands the PMU to the first program that asks perf
 * for it, and makes module_fd() readable.  It then counts nothing until it is
 * released and acquired again; kmod/abi.h says what requests do meanwhile.
 */
int module_acquire(bool give_way, struct fault *);
bool module_yielded(void);

/*
 * Fails as module_acquire() would, but takes nothing and disturbs no one.  The
 * device must be closed.  After a success module_known(), kmod_capabilities()
 * and kmod_read_select() answer until module_release().
 */
int module_inspect(bool give_way, struct fault *);

void module_release(void);

/* Returns -1 unless the PMU is held. */
int module_fd(void);

/* The length of a slice, which stays the same while the PMU is held. */
uint64_t module_slice_ns(void);

/* These log a failure, and leave errno set.  The fault may be NULL. */
int module_call(unsigned long request, void *, struct fault *);
int module_bind(
    uint32_t context, const struct cpus *, uint32_t table, struct fault *);
void module_drop(uint32_t id);

/* Fails unlogged, with errno set: to EIO if the CPU refused an operation. */
int module_batch(
    int cpu, const struct pmk_op *, unsigned count, struct pmk_result *);

/* Returns a reading for each CPU, lowest first, to be freed; or NULL. */
struct pmk_cpu_reading *module_read_cpus(
    const struct cpus *, unsigned nslots, struct fault *);
const struct pmk_cpu_reading *module_next_reading(
    const struct pmk_cpu_reading *, unsigned nslots);

/* Every CPU that has been online while the PMU was held. */
const struct cpus *module_known(void);

/*
 * Returns whether any CPU has come, gone or lost a counter since the last call,
 * and adds those that lost one to the set.
 */
bool module_refresh(struct cpus *stolen);

/* Whether a kind of core has the extra registers that an event may use. */
bool module_takes_extra(int kind, const struct code *);

#define RING_FOR_SLICES (128 << 10) /* over a second of the shortest slices */
#define RING_FOR_SAMPLES (1 << 20)

/* Maps a ring for each known CPU that has none yet, of whatever size. */
int ring_open_all(uint32_t size, struct fault *);

/* The same for the second ring, which takes the samples with stack copies. */
int ring_open_all_for_copies(struct fault *);

/* Whether any ring is filling up, and should not wait for the timer. */
bool ring_is_urgent(void);

/* How many records have found no room. */
uint64_t ring_losses(void);

/* Visits the records now in the rings.  They are valid until ring_release(). */
void ring_read(
    void (*visit)(int cpu, const struct pmk_record *, void *), void *);
void ring_release(void);

#endif
