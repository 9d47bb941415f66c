/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What the hooks in QEMU ask of the PMU model.  The model is a shared object,
 * named by PMU_LIBRARY, so that changing it does not rebuild QEMU.  Without
 * one the hooks do nothing, and the guest has QEMU's stock CPU.
 */

#ifndef GUEST_BRIDGE_H
#define GUEST_BRIDGE_H

#include <stdbool.h>
#include <stdint.h>

#define BRIDGE_BANKS 4
#define BRIDGE_TALLIES 32

#define BRIDGE_PMI 1  /* deliver through the performance LVT entry */
#define BRIDGE_MASK 2 /* and then mask that entry */

/*
 * Translated code adds to the tallies, and calls sync at the start of a block
 * once tally 0 of its bank has reached the limit.
 */
struct bridge_tallies {
	uint64_t tally[BRIDGE_BANKS][BRIDGE_TALLIES];
	uint64_t limit[BRIDGE_BANKS];
};

struct bridge {
	/* At translation: an instruction's bank, and its tallies as bits. */
	int (*bank)(int cpl, bool nested, uint64_t pc);
	uint32_t (*classify)(uint64_t pc, const uint8_t *code, int length);

	/* Empties the tallies and sets the limits.  Returns BRIDGE_ flags. */
	int (*sync)(int cpu, struct bridge_tallies *);
	void (*reset)(int cpu);

	/* The accesses return false for a general-protection fault. */
	bool (*owns)(uint32_t msr);
	bool (*rdmsr)(int cpu, uint32_t msr, uint64_t *);
	bool (*wrmsr)(int cpu, uint32_t msr, uint64_t);
	bool (*rdpmc)(int cpu, uint32_t index, uint64_t *);

	/* Edits QEMU's answer.  Both arrays are EAX, EBX, ECX, EDX. */
	void (*cpuid)(int cpu, const uint32_t in[4], uint32_t out[4]);
};

/* The shared object exports its struct bridge as "pmu_bridge". */
extern const struct bridge *rig_bridge;

#endif
