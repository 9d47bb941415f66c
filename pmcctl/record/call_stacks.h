/* SPDX-License-Identifier: BSD-2-Clause */

/* Makes the frames of each sample, and explains the stacks that are not whole.
 */

#ifndef PMCCTL_RECORD_CALL_STACKS_H
#define PMCCTL_RECORD_CALL_STACKS_H

#include "pmcctl/record/mapped_objects.h"
#include "pmcctl/unwind/tables.h"

/* Why a stack has a marker. */
enum stack_fault {
	STACK_WHOLE,
	STACK_LARGER_THAN_COPY,
	STACK_LONGER_THAN_CHAIN,
	STACK_TOO_DEEP,
	STACK_NOT_COPIED,
	STACK_BROKEN,
	STACK_NO_FRAME_POINTER,
	STACK_COPY_LOST,
	STACK_COPY_WITHHELD,
	STACK_FAULTS
};

struct stack_outcome {
	enum stack_fault fault;
	uint32_t object; /* that of the outermost frame that was found */
};

struct call_stacks {
	struct objects *objects;
	struct tables tables;
	bool callers;
	size_t copy_size; /* 0 for frame pointers alone */
	uint64_t total, counts[STACK_FAULTS];
	struct hash_table by_outcome; /* counts */
};

void call_stacks_init(
    struct call_stacks *, struct objects *, bool callers, size_t copy_size);
void call_stacks_free(struct call_stacks *);

/* Gives the ids of a sample's frames, innermost first, and returns how many. */
size_t call_stacks_find(struct call_stacks *, const struct address_space *,
    const struct pmcd_record *sample, uint32_t frames[STACK_DEPTH_MAX],
    struct stack_outcome *);

/* Counts a stack that has been written with a sample. */
void call_stacks_count(struct call_stacks *, struct stack_outcome);

/* Returns the share and the cure of a fault, for free(3); NULL if none has it.
 */
char *call_stacks_note(const struct call_stacks *, enum stack_fault);

#endif
