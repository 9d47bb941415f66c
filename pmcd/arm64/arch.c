/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements arch/pmu.h for arm64. */

#include <string.h>

#include "arch/pmu.h"
#include "arm64/pmu.h"

/* perf and DWARF both number x0 to x30 from 0, and then have sp and pc. */
#define SP 31
#define PC 32

/* A 32-bit program has r0 to r15, of which r13 is sp and r15 is pc. */
#define COMPAT_SP 13
#define COMPAT_PC 15

static int
core_type_count(void)
{
	return (arm64_host()->core_type_count);
}

static struct core_type
core_type(int n)
{
	const struct arm64_core_type *type = &arm64_host()->core_types[n];

	return (
	    (struct core_type){ type->name, &type->cpus, type->counters, 0 });
}

static bool
is_core_pmu(const char *name)
{
	for (int type = 0; type < core_type_count(); type++)
		if (strcmp(core_type(type).name, name) == 0)
			return (true);
	return (false);
}

static const char *
kernel_pmu(size_t n)
{
	return (n == 0 && arm64_host()->present ? core_type(0).name : NULL);
}

/* With a stopped leader, the kernel opens a group that is one too large. */
static bool
overflows(const struct encoding *members, unsigned size, int type)
{
	const struct code *codes[GROUP_MAX];
	int count = 0, fitting;

	for (unsigned i = 0; i < size; i++)
		if (members[i].class == EVENT_CORE)
			codes[count++] = &members[i].codes[type];
	if (count <=
	    __builtin_popcountll(core_type(type).counters & COUNTERS_GENERAL))
		return (false);
	fitting = arm64_try_group(codes, (unsigned)count);
	return (fitting != -1 && fitting < count);
}

static void
decode_registers(const uint64_t *words, bool is_64_bit, struct stack_copy *copy)
{
	copy->abi = is_64_bit ? PROTO_ABI_ARM64 : PROTO_ABI_ARM;
	copy->nregisters = (is_64_bit ? PC : COMPAT_PC) + 1;
	copy->known = (UINT64_C(1) << copy->nregisters) - 1;
	for (unsigned n = 0; n < copy->nregisters; n++)
		copy->registers[n] = is_64_bit ? words[n] : (uint32_t)words[n];
	copy->pc = copy->registers[is_64_bit ? PC : COMPAT_PC];
	copy->sp = copy->registers[is_64_bit ? SP : COMPAT_SP];
}

const struct arch arch = {
	.detect = arm64_detect,
	.core_type_count = core_type_count,
	.core_type = core_type,
	.is_core_pmu = is_core_pmu,
	.kernel_pmu = kernel_pmu,
	.overflows = overflows,
	.watches_reads = true,
	.user_registers = (UINT64_C(2) << PC) - 1,
	.stack_pointer = UINT64_C(1) << SP,
	.decode_registers = decode_registers,
};
