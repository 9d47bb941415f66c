/* SPDX-License-Identifier: BSD-2-Clause */

#include <stddef.h>
#include <string.h>

#include "tests/guest/classify.h"

#define IS(signal) (1U << PMU_##signal)
#define ANY_REG 0xff
#define TWO_BYTE 0x100 /* after the 0F escape */

/* clang-format off */
/* The first match wins.  "regs" is a set of values of ModRM's middle field. */
static const struct opcode {
	uint16_t first, last;
	uint8_t regs;
	uint32_t always, with_memory;
} opcodes[] = {
	{ 0x070, 0x07f, ANY_REG, IS(BRANCHES) | IS(CONDITIONALS), 0 },
	{ 0x180, 0x18f, ANY_REG,
	    IS(BRANCHES) | IS(CONDITIONALS) | IS(BRANCH_MISSES), 0 },
	/* The loop instructions give a loop without operands cache misses. */
	{ 0x0e0, 0x0e2, ANY_REG, IS(BRANCHES) | IS(CONDITIONALS) |
	    IS(CACHE_REFERENCES) | IS(CACHE_MISSES), 0 },
	{ 0x0e3, 0x0e3, ANY_REG, IS(BRANCHES) | IS(CONDITIONALS), 0 },
	{ 0x0e8, 0x0e8, ANY_REG, IS(BRANCHES) | IS(CALLS) | IS(STORES), 0 },
	{ 0x0e9, 0x0eb, ANY_REG, IS(BRANCHES), 0 },
	{ 0x0c2, 0x0c3, ANY_REG, IS(BRANCHES) | IS(RETURNS) | IS(LOADS), 0 },
	{ 0x0ff, 0x0ff, 0x0c,
	    IS(BRANCHES) | IS(CALLS) | IS(BRANCH_MISSES), IS(LOADS) },
	{ 0x0ff, 0x0ff, 0x30, IS(BRANCHES) | IS(BRANCH_MISSES), IS(LOADS) },
	{ 0x050, 0x057, ANY_REG, IS(STORES), 0 },
	{ 0x058, 0x05f, ANY_REG, IS(LOADS), 0 },
	{ 0x088, 0x089, ANY_REG, 0, IS(STORES) },
	{ 0x0c6, 0x0c7, ANY_REG, 0, IS(STORES) },
	{ 0x08a, 0x08b, ANY_REG, 0, IS(LOADS) },
	{ 0x038, 0x03b, ANY_REG, 0, IS(LOADS) },
	{ 0x1b6, 0x1b7, ANY_REG, 0, IS(LOADS) },
	{ 0x1af, 0x1af, ANY_REG, IS(MULTIPLIES), IS(LOADS) },
	{ 0x0f6, 0x0f7, 0x30, IS(MULTIPLIES), IS(LOADS) },
	{ 0x0f6, 0x0f7, 0xc0, IS(DIVIDES), IS(LOADS) },
	{ 0x158, 0x15f, ANY_REG, IS(FLOPS), IS(LOADS) },
};

/* Each row adds "from" times the weight; later rows use earlier results. */
static const struct {
	enum pmu_signal to, from;
	int weight;
} derived[] = {
	{ PMU_FRONTEND_STALLS, PMU_L1I_MISSES, 1 },
	{ PMU_FRONTEND_STALLS, PMU_ITLB_MISSES, 1 },
	{ PMU_BACKEND_STALLS, PMU_L1D_MISSES, 1 },
	{ PMU_BACKEND_STALLS, PMU_CACHE_MISSES, 2 },
	{ PMU_BACKEND_STALLS, PMU_DIVIDES, 3 },
	{ PMU_RECOVERY_CYCLES, PMU_BRANCH_MISSES, 2 },
	{ PMU_CYCLES, PMU_INSTRUCTIONS, 1 },
	{ PMU_CYCLES, PMU_FRONTEND_STALLS, 1 },
	{ PMU_CYCLES, PMU_BACKEND_STALLS, 1 },
	{ PMU_CYCLES, PMU_RECOVERY_CYCLES, 1 },
	{ PMU_REF_CYCLES, PMU_INSTRUCTIONS, 2 },
	{ PMU_BUS_CYCLES, PMU_BRANCHES, 1 },
	{ PMU_BUS_CYCLES, PMU_LOADS, 1 },
	{ PMU_UOPS, PMU_INSTRUCTIONS, 1 },
	{ PMU_UOPS, PMU_STORES, 1 },
	{ PMU_UOPS_ISSUED, PMU_UOPS, 1 },
	{ PMU_UOPS_ISSUED, PMU_BRANCH_MISSES, 1 },
	{ PMU_SLOTS, PMU_CYCLES, 4 },
	{ PMU_FRONTEND_SLOTS, PMU_FRONTEND_STALLS, 4 },
	{ PMU_BACKEND_SLOTS, PMU_BACKEND_STALLS, 4 },
	{ PMU_BACKEND_SLOTS, PMU_INSTRUCTIONS, 2 },
	{ PMU_OFFCORE, PMU_CACHE_REFERENCES, 1 },
	{ PMU_MEMORY_READS, PMU_CACHE_MISSES, 1 },
	{ PMU_MEMORY_WRITES, PMU_DTLB_MISSES, 1 },
	{ PMU_OTHER, PMU_CALLS, 1 },
	{ PMU_OTHER, PMU_CONDITIONALS, 3 },
};
/* clang-format on */

static bool
is_prefix(uint8_t byte)
{
	return ((byte & 0xf0) == 0x40 ||
	    (byte != 0 && strchr("\x2e\x3e\x64\x65\x66\xf0\xf2\xf3", byte)));
}

/* The further an operand is from its base register, the deeper it misses. */
static uint32_t
misses(uint8_t modrm)
{
	bool far = modrm >> 6 == 2, indexed = (modrm & 7) == 4;

	return ((modrm >> 6 != 0 ? IS(L1D_MISSES) : 0) |
	    (far ? IS(CACHE_REFERENCES) : 0) | (indexed ? IS(DTLB_MISSES) : 0) |
	    (far && indexed ? IS(CACHE_MISSES) : 0));
}

uint32_t
classify(uint64_t pc, const uint8_t *code, int length)
{
	uint32_t signals = IS(INSTRUCTIONS) |
	    (pc % 64 == 0 ? IS(L1I_MISSES) : 0) |
	    (pc % 1024 == 0 ? IS(ITLB_MISSES) : 0);
	uint8_t padded[16] = { 0 };
	const uint8_t *p = memcpy(padded, code, length);
	int opcode;

	while (is_prefix(*p))
		p++;
	opcode = *p++;
	if (opcode == 0x0f)
		opcode = TWO_BYTE | *p++;
	for (size_t i = 0; i < sizeof(opcodes) / sizeof(*opcodes); i++) {
		const struct opcode *row = &opcodes[i];

		if (opcode < row->first || opcode > row->last ||
		    (row->regs >> (*p >> 3 & 7) & 1) == 0)
			continue;
		if (row->with_memory != 0 && *p >> 6 != 3)
			signals |= row->with_memory | misses(*p);
		return (signals | row->always);
	}
	return (signals);
}

void
classify_derive(uint64_t amounts[PMU_SIGNALS])
{
	for (size_t i = 0; i < sizeof(derived) / sizeof(*derived); i++)
		amounts[derived[i].to] +=
		    amounts[derived[i].from] * derived[i].weight;
}
