/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The translation of encodings into the module's register settings.  To plan a
 * CPU's table, call x86_empty_placement() once; then for each slice copy that
 * placement, place_add() the events' codes for the core type, and call
 * x86_setting() for each one that was placed.
 */

#ifndef PMCD_X86_PROGRAM_H
#define PMCD_X86_PROGRAM_H

#include "core/counter_names.h"
#include "core/place.h"
#include "kmod/abi.h"
#include "x86/pmu.h"

#define UNCORE_COUNTERS 9 /* the last is the fixed one */

/* Converts a set of counters from the module's numbering. */
uint64_t x86_from_module(uint32_t);

/*
 * Makes a CPU's empty placement, without the counters that others hold.  Two
 * errata reach across a core's threads, so it needs every live event on the
 * machine, in the same order for all CPUs, and whether the CPU is a sibling:
 *
 * - While an event with CODE_LEAKS is live, each thread keeps those to one
 *   counter, which the other thread leaves idle.
 * - Where threads share the extra registers, their values cannot rotate: the
 *   first to ask have them, and an event with another value finds no place.
 */
void x86_empty_placement(const struct x86_pmu *, int core_type, bool sibling,
    uint64_t held, const struct encoding *const *live, size_t count,
    struct placement *);

/*
 * Fails if a group does not fit into a placement from x86_empty_placement(): as
 * FAULT_BAD_EVENT if it never could, else as FAULT_BUSY, naming the counters
 * that are in the way.
 */
int x86_check_group(const struct x86_pmu *, int core_type,
    const struct placement *, const struct code *const *, size_t count,
    struct fault *);

/*
 * Returns an event's select in the general counters' format, with its ring and
 * enable bits, for the given extra register or with -1 for its first.
 */
uint64_t x86_select(
    const struct x86_pmu *, int core_type, const struct encoding *, int extra);

/*
 * Enters a placement's nth event, which has this encoding, into a slice that
 * began zeroed.  The caller adds the slot and any period to the result.
 * Returns NULL for an event of the uncore.
 */
struct pmk_setting *x86_setting(const struct x86_pmu *, int core_type,
    const struct placement *, size_t n, const struct encoding *,
    struct pmk_slice *);

/* Returns the value for the control register of an uncore event's counter. */
uint64_t x86_uncore_control(const struct code *);

/* Returns the write that lets these uncore counters run, and no others. */
struct pmk_op x86_uncore_enable(uint64_t counters);

struct x86_counter {
	char name[COUNTER_NAME_MAX];
	uint32_t control_msr;
	uint64_t control_mask; /* the bits of it that are this counter's */
	uint64_t running_mask; /* any of these is set while someone uses it */
	uint32_t counter_msr;
	int width;
};

void x86_counter(
    const struct x86_pmu *, int core_type, int counter, struct x86_counter *);

/* Returns an extra register's address. */
uint32_t x86_extra_msr(int extra);

#endif
