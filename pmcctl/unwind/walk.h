/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds the callers of a sample in user mode.  No input is trusted. */

#ifndef PMCCTL_UNWIND_WALK_H
#define PMCCTL_UNWIND_WALK_H

#include "pmcctl/unwind/tables.h"
#include "pmcd.h"

enum walk_end {
	WALK_WHOLE,	  /* at the entry of a program or a thread */
	WALK_COPY_ENDED,  /* the stack is larger than the copy */
	WALK_CHAIN_ENDED, /* the kernel followed no more frame pointers */
	WALK_TOO_DEEP,	  /* there is no room for more frames */
	WALK_NOT_COPIED,  /* it goes on in memory that the copy lacks */
	WALK_BROKEN,	  /* no caller can be found that makes sense */
	WALK_ENDS
};

struct walk_input {
	const struct pmcd_stack_copy *copy; /* or NULL */

	/* The sampled address, and the callers that frame pointers lead to. */
	const uint64_t *chain;
	size_t chain_depth; /* at least 1 */
	bool chain_full;    /* it is as long as the kernel makes them */

	/* Returns NULL if the address is not in executable memory. */
	struct site *(*find)(void *arg, uint64_t address, bool is_return);
	void *arg;
};

struct walk_frame {
	uint64_t address;
	struct site *site; /* as from find(); NULL for the innermost frame */
};

/*
 * Gives from 1 to "most" frames, the innermost first.  A caller's address is
 * within its call, as the return address can be in the next line or function.
 */
enum walk_end walk_stack(
    const struct walk_input *, struct walk_frame *, size_t most, size_t *depth);

#endif
