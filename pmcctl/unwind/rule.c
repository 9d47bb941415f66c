/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns libdw's rows of call frame information into rules. */

#include <dwarf.h>
#include <string.h>

#include "pmcctl/unwind/rule.h"

/* No compiler or C library writes an expression that is nearly so long. */
#define OPS_MAX 64

static bool
keep_expression(struct rules *rules, struct formula *formula,
    const Dwarf_Op *ops, size_t nops)
{
	Dwarf_Op copy[OPS_MAX];

	if (nops == 0 || nops > OPS_MAX)
		return (false);
	/* The padding is cleared, as the bytes are a key. */
	memset(copy, 0, nops * sizeof(*copy));
	for (size_t i = 0; i < nops; i++) {
		copy[i].atom = ops[i].atom;
		copy[i].number = ops[i].number;
		copy[i].number2 = ops[i].number2;
		copy[i].offset = ops[i].offset;
	}
	formula->ops = hash_key(&rules->expressions,
	    hash_add(&rules->expressions, copy, nops * sizeof(*copy)));
	formula->nops = nops;
	return (true);
}

static bool
read_cfa(struct rules *rules, struct rule *rule, Dwarf_Frame *frame)
{
	Dwarf_Op *ops;
	size_t nops;

	if (dwarf_frame_cfa(frame, &ops, &nops) != 0)
		return (false);
	if (nops != 1 || ops[0].atom != DW_OP_bregx)
		return (keep_expression(rules, &rule->cfa, ops, nops));
	rule->cfa_register = (unsigned)ops[0].number;
	rule->cfa.offset = (int64_t)ops[0].number2;
	return (ops[0].number < ARCH_REGISTERS);
}

static bool
read_saved(struct rules *rules, struct saved_register *saved,
    const Dwarf_Op *ops, size_t nops)
{
	if (ops[nops - 1].atom == DW_OP_stack_value) {
		saved->is_value = true;
		nops--;
	} else if (nops == 1 && ops[0].atom == DW_OP_regx) {
		saved->is_value = true;
	}
	if (nops == 1 && ops[0].atom == DW_OP_call_frame_cfa)
		return (true);
	if (nops == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
	    ops[1].atom == DW_OP_plus_uconst) {
		saved->formula.offset = (int64_t)ops[1].number;
		return (true);
	}
	return (keep_expression(rules, &saved->formula, ops, nops));
}

static bool
read_register(
    struct rules *rules, struct rule *rule, Dwarf_Frame *frame, unsigned number)
{
	struct saved_register *saved = &rule->saved[rule->nsaved];
	Dwarf_Op room[3], *ops;
	size_t nops;

	if (dwarf_frame_register(frame, (int)number, room, &ops, &nops) != 0)
		return (false);
	if (nops == 0) {
		/*
		 * For a register that the row does not mention, libdw answers
		 * from a table of defaults that has rax in place of rbx.  So
		 * the calling convention decides.
		 */
		rule->unchanged |= ARCH_CALLEE_SAVED & REGISTER_BIT(number);
		if (number == rule->return_column && ops != NULL)
			rule->outermost = true;
		else if (number == rule->return_column && ARCH_LINK_REGISTER)
			rule->unchanged |= REGISTER_BIT(number);
		return (true);
	}
	rule->nsaved++;
	saved->number = number;
	return (read_saved(rules, saved, ops, nops));
}

const struct rule *
rules_add(struct rules *rules, Dwarf_Frame *frame)
{
	struct rule rule;

	memset(&rule, 0, sizeof(rule));
	rule.return_column =
	    (unsigned)dwarf_frame_info(frame, NULL, NULL, &rule.signal);
	if (rule.return_column != ARCH_RETURN_COLUMN ||
	    !read_cfa(rules, &rule, frame))
		return (NULL);
	for (unsigned number = 0; number < ARCH_REGISTERS; number++)
		if (!read_register(rules, &rule, frame, number))
			return (NULL);
	rule.has_frame_record = arch_has_frame_record(&rule);
	return (hash_key(
	    &rules->rules, hash_add(&rules->rules, &rule, sizeof(rule))));
}

void
rules_free(struct rules *rules)
{
	hash_free(&rules->rules);
	hash_free(&rules->expressions);
}
