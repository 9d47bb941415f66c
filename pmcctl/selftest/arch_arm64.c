/* SPDX-License-Identifier: BSD-2-Clause */

/* The self-test's loop and events on arm64. */

#include "pmcctl/selftest/arch.h"

static void
loop(uint64_t turns)
{
	__asm__ volatile(".balign 16; 1: subs %0, %0, #1; b.ne 1b"
			 : "+r"(turns)
			 :
			 : "cc");
}

/* Not every core counts branches.  The fillers need not count anything. */
const struct selftest_arch selftest_arch = {
	.loop = loop,
	.general_event = "instructions",
	.each_turn = 2,
	.filler_head = "r1",
	.filler_tail = "0:u",
};
