/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef TESTS_PROGRAMS_SPIN_H
#define TESTS_PROGRAMS_SPIN_H

/* A loop of two instructions, which counts a variable down to 0. */
#ifdef __aarch64__
#define SPIN(turns) \
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc")
#else
#define SPIN(turns) __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc")
#endif

#endif
