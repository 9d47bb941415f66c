/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A rule says how to get the caller's registers from those at one address.  It
 * is a row of DWARF's call frame information, in a form that is quick to apply
 * and that outlives its file.
 */

#ifndef PMCCTL_UNWIND_RULE_H
#define PMCCTL_UNWIND_RULE_H

#include <elfutils/libdw.h>

#include "pmcctl/base/hash_table.h"
#include "pmcctl/unwind/arch.h"

/* A DWARF expression, or a register or the CFA plus an offset. */
struct formula {
	const Dwarf_Op *ops; /* NULL for the simple forms */
	size_t nops;
	int64_t offset;
};

/* How to find one of the caller's registers. */
struct saved_register {
	struct formula formula; /* the simple form counts from the CFA */
	unsigned number;
	bool is_value; /* the formula gives the value, and not its address */
};

struct rule {
	struct formula cfa; /* the simple form counts from cfa_register */
	unsigned cfa_register;
	unsigned return_column; /* the register that has the return address */
	uint64_t unchanged;	/* a bit for each register */
	bool outermost;		/* there is no caller */
	bool signal; /* the caller was interrupted, and made no call */
	bool has_frame_record; /* the frame pointer is this function's own */
	size_t nsaved;
	struct saved_register saved[ARCH_REGISTERS];
};

/* Holds one copy of each distinct rule.  It starts zeroed. */
struct rules {
	struct hash_table rules, expressions;
};

/* Returns NULL if the row makes no sense. */
const struct rule *rules_add(struct rules *, Dwarf_Frame *);

/* Returns where a rule has a register saved in memory, or NULL. */
static inline const struct formula *
rule_slot(const struct rule *rule, unsigned number)
{
	for (size_t i = 0; i < rule->nsaved; i++)
		if (rule->saved[i].number == number && !rule->saved[i].is_value)
			return (&rule->saved[i].formula);
	return (NULL);
}

void rules_free(struct rules *);

#endif
