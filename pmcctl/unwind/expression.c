/* SPDX-License-Identifier: BSD-2-Clause */

/* Evaluates the DWARF expressions that rules contain, in bounded time. */

#include <dwarf.h>

#include "pmcctl/unwind/state.h"

#define VALUES_MAX 32
#define STEPS_MAX 256 /* an expression can branch backwards */
#define BRANCH_SIZE 3 /* an opcode and its 16-bit distance */
#define WORD_BITS 64

struct machine {
	const struct registers *registers;
	struct stack_memory *memory;
	const uint64_t *cfa;
	uint64_t values[VALUES_MAX];
	size_t count;
	bool failed;
};

static void
push(struct machine *m, uint64_t value)
{
	if (m->count == VALUES_MAX)
		m->failed = true;
	else
		m->values[m->count++] = value;
}

/* The top of the stack has depth 0. */
static uint64_t
peek(struct machine *m, uint64_t depth)
{
	if (depth < m->count)
		return (m->values[m->count - 1 - depth]);
	m->failed = true;
	return (0);
}

static uint64_t
pop(struct machine *m)
{
	uint64_t value = peek(m, 0);

	m->count -= m->count > 0;
	return (value);
}

static void
push_register(struct machine *m, uint64_t number, uint64_t offset)
{
	uint64_t value = 0;

	m->failed |= !state_register(m->registers, number, &value);
	push(m, value + offset);
}

/* Only little-endian machines are supported. */
static void
dereference(struct machine *m, uint64_t size)
{
	uint64_t address = pop(m), value = 0;

	m->failed = m->failed || size == 0 || size > sizeof(value) ||
	    !state_read(m->memory, address, &value);
	if (!m->failed)
		push(m, value & UINT64_MAX >> (WORD_BITS - 8 * size));
}

/* Moves the top value down, below so many others. */
static void
bury(struct machine *m, size_t depth)
{
	uint64_t top = peek(m, 0);

	peek(m, depth);
	if (m->failed)
		return;
	for (size_t i = 1; i <= depth; i++)
		m->values[m->count - i] = m->values[m->count - i - 1];
	m->values[m->count - 1 - depth] = top;
}

static uint64_t
combine(struct machine *m, unsigned atom, uint64_t a, uint64_t b)
{
	switch (atom) {
	case DW_OP_plus:
		return (a + b);
	case DW_OP_minus:
		return (a - b);
	case DW_OP_mul:
		return (a * b);
	case DW_OP_and:
		return (a & b);
	case DW_OP_or:
		return (a | b);
	case DW_OP_xor:
		return (a ^ b);
	case DW_OP_shl:
		return (b < WORD_BITS ? a << b : 0);
	case DW_OP_shr:
		return (b < WORD_BITS ? a >> b : 0);
	case DW_OP_shra:
		return ((uint64_t)((int64_t)a >>
		    (b < WORD_BITS ? b : WORD_BITS - 1)));
	case DW_OP_eq:
		return (a == b);
	case DW_OP_ne:
		return (a != b);
	case DW_OP_lt:
		return ((int64_t)a < (int64_t)b);
	case DW_OP_le:
		return ((int64_t)a <= (int64_t)b);
	case DW_OP_gt:
		return ((int64_t)a > (int64_t)b);
	case DW_OP_ge:
		return ((int64_t)a >= (int64_t)b);
	default:
		m->failed = true;
		return (0);
	}
}

/* Does an operation that works on the values already there. */
static void
operate(struct machine *m, const Dwarf_Op *op)
{
	uint64_t second;

	switch (op->atom) {
	case DW_OP_nop:
		break;
	case DW_OP_dup:
	case DW_OP_over:
		push(m, peek(m, op->atom == DW_OP_over));
		break;
	case DW_OP_pick:
		push(m, peek(m, op->number));
		break;
	case DW_OP_drop:
		pop(m);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		bury(m, op->atom == DW_OP_swap ? 1 : 2);
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		dereference(
		    m, op->atom == DW_OP_deref ? ARCH_WORD : op->number);
		break;
	case DW_OP_plus_uconst:
		push(m, pop(m) + op->number);
		break;
	case DW_OP_neg:
		push(m, -pop(m));
		break;
	case DW_OP_not:
		push(m, ~pop(m));
		break;
	default:
		second = pop(m);
		push(m, combine(m, op->atom, pop(m), second));
	}
}

static void
execute(struct machine *m, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		push(m, op->atom - DW_OP_lit0);
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		push(m, op->number);
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		push_register(m, op->atom - DW_OP_breg0, op->number);
	else if (op->atom == DW_OP_bregx)
		push_register(m, op->number, op->number2);
	else if (op->atom == DW_OP_regx)
		push_register(m, op->number, 0);
	else if (op->atom == DW_OP_call_frame_cfa && m->cfa != NULL)
		push(m, *m->cfa);
	else
		operate(m, op);
}

/* Returns the index of the operation to which a branch leads. */
static size_t
branch(struct machine *m, const struct formula *formula, const Dwarf_Op *op)
{
	uint64_t target = op->offset + BRANCH_SIZE + op->number;

	for (size_t i = 0; i < formula->nops; i++)
		if (formula->ops[i].offset == target)
			return (i);
	m->failed |= target < formula->ops[formula->nops - 1].offset;
	return (formula->nops);
}

bool
state_evaluate(const struct formula *formula, const struct registers *registers,
    struct stack_memory *memory, const uint64_t *cfa, uint64_t *result)
{
	struct machine m = {
		.registers = registers, .memory = memory, .cfa = cfa
	};
	size_t next = 0;

	for (int steps = 0; next < formula->nops && !m.failed; steps++) {
		const Dwarf_Op *op = &formula->ops[next++];

		if (steps == STEPS_MAX)
			return (false);
		if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
			execute(&m, op);
		else if (op->atom == DW_OP_skip || pop(&m) != 0)
			next = branch(&m, formula, op);
	}
	*result = pop(&m);
	return (!m.failed);
}
