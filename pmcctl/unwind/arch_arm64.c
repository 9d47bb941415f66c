/* SPDX-License-Identifier: BSD-2-Clause */

/* Recognises the few arm64 instructions that tell something about a stack. */

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/unwind/rule.h"

#define SIZE 4 /* of any instruction */
#define SVC 0xd4000001
#define LOAD_SIGRETURN 0xd2801168 /* mov x8, #139 */

/* In Linux's signal frame, the registers follow the siginfo and the mask. */
#define SIGNAL_REGISTERS 312

struct pattern {
	uint32_t mask, value;
};

static uint32_t
instruction_at(const unsigned char *code)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return (word);
}

static bool
matches(const unsigned char *code, const struct pattern *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if ((instruction_at(code) & patterns[i].mask) ==
		    patterns[i].value)
			return (true);
	return (false);
}

bool
arch_follows_call(const unsigned char *code)
{
	static const struct pattern calls[] = {
		{ 0xfc000000, 0x94000000 }, /* bl */
		{ 0xfefff000, 0xd63f0000 }, /* blr, perhaps authenticating */
	};

	return (matches(code - SIZE, calls, nitems(calls)));
}

bool
arch_follows_syscall(const unsigned char *code)
{
	return (instruction_at(code - SIZE) == SVC);
}

static bool
has_no_frame(const unsigned char *code)
{
	static const struct pattern instructions[] = {
		{ 0xffffffff, 0xd65f03c0 }, /* ret */
		{ 0xffffffff, 0xd503245f }, /* bti c */
		{ 0xffffffbf, 0xd503233f }, /* paciasp or pacibsp */
		{ 0xffc07fff, 0xa9807bfd }, /* stp x29, x30, [sp, #N]! */
		/* A PLT stub has these four, and may authenticate. */
		{ 0x9f00001f, 0x90000010 }, /* adrp x16, X */
		{ 0xffc003ff, 0xf9400211 }, /* ldr x17, [x16, #N] */
		{ 0xffc003ff, 0x91000210 }, /* add x16, x16, #N */
		{ 0xffffffff, 0xd61f0220 }, /* br x17 */
		{ 0xffffffff, 0xd503219f }, /* autia1716 */
	};

	return (matches(code, instructions, nitems(instructions)));
}

/* A handler returns to two instructions in the vDSO, which has no tables. */
static bool
is_trampoline(const unsigned char *code)
{
	return (instruction_at(code) == LOAD_SIGRETURN &&
	    instruction_at(code + SIZE) == SVC);
}

static const struct rule *
rule_of_trampoline(void)
{
	static struct rule rule = { .cfa_register = ARCH_SP,
		.return_column = ARCH_PC,
		.signal = true };

	for (unsigned n = (unsigned)rule.nsaved; n < ARCH_REGISTERS; n++)
		rule.saved[rule.nsaved++] = (struct saved_register){
			.formula.offset = SIGNAL_REGISTERS + n * ARCH_WORD,
			.number = n
		};
	return (&rule);
}

const struct rule *
arch_rule_of_code(const unsigned char *code, bool is_return)
{
	static const struct rule at_entry = { .cfa_register = ARCH_SP,
		.return_column = ARCH_RETURN_COLUMN,
		.unchanged =
		    ARCH_CALLEE_SAVED | REGISTER_BIT(ARCH_RETURN_COLUMN) };

	for (int done = 0; done <= (is_return ? 0 : 2); done++)
		if (is_trampoline(code - (size_t)done * SIZE))
			return (rule_of_trampoline());
	return (!is_return && has_no_frame(code) ? &at_entry : NULL);
}

/*
 * Reads on as if no conditional branch were taken.  A function that has made a
 * frame record must make a call, or load the record, before it returns.
 */
bool
arch_returns_by_link(const unsigned char *code)
{
	static const struct pattern yes[] = {
		{ 0xffffffff, 0xd65f03c0 }, /* ret */
		{ 0xfffffbff, 0xd65f0bff }, /* retaa or retab */
		{ 0xffc003ff, 0x910003fd }, /* add x29, sp, #N, for a record */
	};
	static const struct pattern no[] = {
		{ 0xfc000000, 0x94000000 }, /* bl */
		{ 0xfe000000, 0xd6000000 }, /* any other jump to a register */
		{ 0xffe0001f, 0xd4200000 }, /* brk */
		{ 0xffff0000, 0x00000000 }, /* udf, or the end of the code */
		{ 0x0e40001f, 0x0840001d }, /* a load of x29, */
		{ 0x0e40001f, 0x0840001e }, /* of x30, */
		{ 0x3e407c00, 0x28407800 }, /* or of a pair that ends in x30 */
	};
	static const struct pattern jump = { 0xfc000000, 0x14000000 };

	for (size_t at = 0; at < ARCH_CODE_AFTER; at += SIZE) {
		if (matches(code + at, yes, nitems(yes)))
			return (true);
		if (matches(code + at, no, nitems(no)))
			break;
		/* A jump backwards comes out as one far ahead. */
		if (matches(code + at, &jump, 1))
			at += (size_t)((instruction_at(code + at) - 1) &
				  ~jump.mask) *
			    SIZE;
	}
	return (false);
}

/* The rule need not use the frame pointer, but has the record's two slots. */
bool
arch_has_frame_record(const struct rule *rule)
{
	const struct formula *fp = rule_slot(rule, ARCH_FP);
	const struct formula *lr = rule_slot(rule, ARCH_RETURN_COLUMN);

	return (fp != NULL && lr != NULL && fp->ops == NULL &&
	    lr->ops == NULL && lr->offset == fp->offset + ARCH_WORD);
}

/* Go keeps the frame pointer just below the frame, if there is a frame. */
bool
arch_go_has_record(uint64_t fp, uint64_t sp, uint64_t callers_sp)
{
	return (fp + ARCH_WORD == sp && callers_sp != sp);
}

/*
 * Which bits hold the signature depends on the kernel, so the CPU is asked.
 * The instruction is xpaclri, which older CPUs ignore.
 */
uint64_t
arch_plain_address(uint64_t address)
{
	__asm__("mov x30, %0; hint #7; mov %0, x30" : "+r"(address) : : "x30");
	return (address);
}
