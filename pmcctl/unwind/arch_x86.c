/* SPDX-License-Identifier: BSD-2-Clause */

/* Recognises the few x86-64 instructions that tell something about a stack. */

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/unwind/rule.h"

#define CALL_RELATIVE 0xe8
#define CALL_RELATIVE_SIZE 5

/* An indirect call has this opcode, and this in its ModRM byte's reg field. */
#define CALL_INDIRECT 0xff
#define CALL_INDIRECT_REG 2
#define CALL_INDIRECT_SIZE_MAX 7

/* Returns the length of an operand, from its ModRM byte to its displacement. */
static int
operand_size(const unsigned char *operand)
{
	int mod = operand[0] >> 6, rm = operand[0] & 7;
	bool has_sib = mod != 3 && rm == 4;
	int base = has_sib ? operand[1] & 7 : rm;

	if (mod == 2 || (mod == 0 && base == 5))
		return (1 + has_sib + 4);
	return (1 + has_sib + (mod == 1));
}

bool
arch_follows_call(const unsigned char *code)
{
	for (int size = 2; size <= CALL_INDIRECT_SIZE_MAX; size++) {
		const unsigned char *start = code - size;

		if (start[0] == CALL_INDIRECT &&
		    (start[1] >> 3 & 7) == CALL_INDIRECT_REG &&
		    1 + operand_size(start + 1) == size)
			return (true);
	}
	return (code[-CALL_RELATIVE_SIZE] == CALL_RELATIVE);
}

bool
arch_follows_syscall(const unsigned char *code)
{
	return (code[-2] == 0x0f && code[-1] == 0x05);
}

static bool
has_no_frame(const unsigned char *code)
{
	static const char *const instructions[] = {
		"\xc3",		    /* ret */
		"\xff\x25",	    /* jmp *X(%rip), which is a PLT stub */
		"\xf2\xff\x25",	    /* the same with a bnd prefix */
		"\xf3\x0f\x1e\xfa", /* endbr64 */
		"\x55\x48\x89\xe5", /* push %rbp; mov %rsp, %rbp */
		"\x48\x83\xec\x08\x48\x8b\x05",	    /* the start of _init */
		"\x48\x83\xec\x08\x48\x83\xc4\x08", /* the start of _fini */
	};

	for (size_t i = 0; i < nitems(instructions); i++)
		if (memcmp(code, instructions[i], strlen(instructions[i])) == 0)
			return (true);
	return (false);
}

const struct rule *
arch_rule_of_code(const unsigned char *code, bool is_return)
{
	static const struct rule at_entry = { .cfa.offset = ARCH_WORD,
		.cfa_register = ARCH_SP,
		.return_column = ARCH_RETURN_COLUMN,
		.unchanged = ARCH_CALLEE_SAVED,
		.nsaved = 1,
		.saved = { { .formula.offset = -ARCH_WORD,
		    .number = ARCH_RETURN_COLUMN } } };

	return (!is_return && has_no_frame(code) ? &at_entry : NULL);
}

bool
arch_returns_by_link(const unsigned char *code)
{
	(void)code;
	return (false);
}

/* A function that realigns its stack has an expression for its CFA. */
bool
arch_has_frame_record(const struct rule *rule)
{
	return (rule_slot(rule, ARCH_FP) != NULL &&
	    (rule->cfa.ops != NULL ||
		(rule->cfa_register == ARCH_FP &&
		    rule->cfa.offset == ARCH_FRAME_RECORD)));
}

bool
arch_go_has_record(uint64_t fp, uint64_t sp, uint64_t callers_sp)
{
	(void)sp;
	return (fp + ARCH_FRAME_RECORD == callers_sp);
}

uint64_t
arch_plain_address(uint64_t address)
{
	return (address);
}
