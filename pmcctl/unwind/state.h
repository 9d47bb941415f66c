/* SPDX-License-Identifier: BSD-2-Clause */

/* A thread's registers in one frame, and the copy of its stack. */

#ifndef PMCCTL_UNWIND_STATE_H
#define PMCCTL_UNWIND_STATE_H

#include "pmcctl/unwind/rule.h"

struct registers {
	uint64_t value[ARCH_REGISTERS];
	uint64_t known; /* a bit for each */
};

struct stack_memory {
	uint64_t start;
	const unsigned char *bytes;
	size_t size;
	bool missed; /* a read of memory outside the copy has failed */
};

/* Each of these returns false if it needs something that is not known. */
bool state_register(const struct registers *, uint64_t number, uint64_t *value);
bool state_read(struct stack_memory *, uint64_t address, uint64_t *value);

/* The CFA is NULL for the expression that yields it.  It fails if malformed. */
bool state_evaluate(const struct formula *, const struct registers *,
    struct stack_memory *, const uint64_t *cfa, uint64_t *result);

/*
 * Applies a rule, and gives the caller's registers.  "interrupted" says that
 * the function was stopped at any instruction, and not in a call.
 */
bool state_step(const struct rule *, const struct registers *,
    struct stack_memory *, bool interrupted, struct registers *caller);

#endif
