/* SPDX-License-Identifier: BSD-2-Clause */

/* Applies a rule to a frame's registers, and checks that it leads outwards. */

#include <string.h>

#include "pmcctl/unwind/state.h"

#define NO_SLOT UINT64_MAX /* the return address was not read from memory */

bool
state_register(
    const struct registers *registers, uint64_t number, uint64_t *value)
{
	if (number >= ARCH_REGISTERS || (registers->known >> number & 1) == 0)
		return (false);
	*value = registers->value[number];
	return (true);
}

bool
state_read(struct stack_memory *memory, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - memory->start;

	if (offset > memory->size || memory->size - offset < sizeof(*value)) {
		memory->missed = true;
		return (false);
	}
	memcpy(value, memory->bytes + offset, sizeof(*value));
	return (true);
}

static bool
find_cfa(const struct rule *rule, const struct registers *registers,
    struct stack_memory *memory, uint64_t *cfa)
{
	if (rule->cfa.ops != NULL)
		return (
		    state_evaluate(&rule->cfa, registers, memory, NULL, cfa));
	if (!state_register(registers, rule->cfa_register, cfa))
		return (false);
	*cfa += (uint64_t)rule->cfa.offset;
	return (true);
}

/* "place" becomes the address that was read, or stays as it is if none was. */
static bool
restore(const struct saved_register *saved, const struct registers *registers,
    struct stack_memory *memory, uint64_t cfa, uint64_t *value, uint64_t *place)
{
	uint64_t result = cfa + (uint64_t)saved->formula.offset;

	if (saved->formula.ops != NULL &&
	    !state_evaluate(&saved->formula, registers, memory, &cfa, &result))
		return (false);
	if (saved->is_value) {
		*value = result;
		return (true);
	}
	*place = result;
	/* In an epilogue, a rule still names slots that have been popped. */
	if (result < registers->value[ARCH_SP] &&
	    (ARCH_CALLEE_SAVED >> saved->number & 1) != 0)
		return (state_register(registers, saved->number, value));
	return (state_read(memory, result, value));
}

/*
 * Every step must use up some of the stack, or a bad rule could repeat one
 * frame without end.  A signal handler may have run on another stack.
 */
static bool
leads_outwards(const struct rule *rule, const struct stack_memory *memory,
    bool interrupted, uint64_t sp, uint64_t new_sp, uint64_t return_slot)
{
	if (interrupted && !rule->signal)
		return (new_sp >= sp);
	if (return_slot == NO_SLOT || return_slot < sp)
		return (false);
	return (
	    return_slot < new_sp || (rule->signal && new_sp < memory->start));
}

bool
state_step(const struct rule *rule, const struct registers *registers,
    struct stack_memory *memory, bool interrupted, struct registers *caller)
{
	uint64_t cfa, return_slot = NO_SLOT, slot, pc;

	if (!find_cfa(rule, registers, memory, &cfa))
		return (false);
	*caller = *registers;
	caller->known =
	    (registers->known & rule->unchanged) | REGISTER_BIT(ARCH_SP);
	caller->value[ARCH_SP] = cfa;
	for (size_t i = 0; i < rule->nsaved; i++) {
		unsigned number = rule->saved[i].number;

		if (restore(&rule->saved[i], registers, memory, cfa,
			&caller->value[number],
			number == rule->return_column ? &return_slot : &slot))
			caller->known |= REGISTER_BIT(number);
		else if (number == ARCH_SP)
			return (false);
	}
	if (!state_register(caller, rule->return_column, &pc))
		return (false);
	caller->value[ARCH_PC] = arch_plain_address(pc);
	return (leads_outwards(rule, memory, interrupted,
	    registers->value[ARCH_SP], caller->value[ARCH_SP], return_slot));
}
