/* SPDX-License-Identifier: BSD-2-Clause */

/* Gives a sample's user registers the numbers that DWARF has for them. */

#include "proto/value.h"
#include "x86/user_registers.h"

enum {
	AX,
	BX,
	CX,
	DX,
	SI,
	DI,
	BP,
	SP,
	IP,
	R8
};

/* A register's index in one of these is its number in that System V ABI. */
static const uint8_t x86_64[] = { AX, DX, CX, BX, SI, DI, BP, SP, R8, R8 + 1,
	R8 + 2, R8 + 3, R8 + 4, R8 + 5, R8 + 6, R8 + 7, IP };
static const uint8_t x86_32[] = { AX, CX, DX, BX, SP, BP, SI, DI, IP };

/* When an NMI finds a thread in the kernel, perf sets all of these to -1. */
#define CALLEE_SAVED (1U << BX | 0xfU << (R8 + 4))

static unsigned
missing_registers(const uint64_t *words)
{
	for (unsigned i = 0; i < X86_USER_REGISTERS; i++)
		if ((CALLEE_SAVED >> i & 1) != 0 && words[i] != UINT64_MAX)
			return (0);
	return (CALLEE_SAVED);
}

void
x86_decode_registers(
    const uint64_t *words, bool is_64_bit, struct stack_copy *copy)
{
	const uint8_t *order = is_64_bit ? x86_64 : x86_32;
	uint64_t mask = is_64_bit ? UINT64_MAX : UINT32_MAX;
	unsigned missing = missing_registers(words);

	copy->abi = is_64_bit ? PROTO_ABI_X86_64 : PROTO_ABI_I386;
	copy->nregisters = is_64_bit ? nitems(x86_64) : nitems(x86_32);
	copy->pc = words[IP] & mask;
	copy->sp = words[SP] & mask;
	copy->known = 0;
	for (unsigned n = 0; n < copy->nregisters; n++) {
		copy->registers[n] = words[order[n]] & mask;
		if ((missing >> order[n] & 1) == 0)
			copy->known |= UINT64_C(1) << n;
	}
}
