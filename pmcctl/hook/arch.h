/* SPDX-License-Identifier: BSD-2-Clause */

/* The few things that the hooks do differently on x86-64 and arm64. */

#ifndef PMCCTL_HOOK_ARCH_H
#define PMCCTL_HOOK_ARCH_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define ARCH_INLINE static inline __attribute__((always_inline))

/*
 * arch_ticks() reads the CPU's clock, which Linux calls ARCH_CLOCK_SOURCE.
 *
 * arch_advance() adds 1 to a word if it has that value, in a way that no signal
 * handler can split.  No other CPU may write to the word.
 *
 * glibc keeps a jmp_buf's stack pointer in the word ARCH_JUMP_SP, xored with a
 * secret, and then rotated left by ARCH_JUMP_ROTATION bits.
 */
#if defined(__aarch64__)

#define ARCH_CLOCK_SOURCE "arch_sys_counter"
#define ARCH_JUMP_SP 13
#define ARCH_JUMP_ROTATION 0

/* Without the barrier, the clock could be read before earlier instructions. */
ARCH_INLINE uint64_t
arch_ticks(void)
{
	uint64_t ticks;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return (ticks);
}

ARCH_INLINE bool
arch_advance(uint64_t *word, uint64_t from)
{
	bool done;

	atomic_signal_fence(memory_order_seq_cst);
	done = __atomic_compare_exchange_n(
	    word, &from, from + 1, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	atomic_signal_fence(memory_order_seq_cst);
	return (done);
}

ARCH_INLINE uintptr_t
arch_stack_pointer(void)
{
	uintptr_t sp;

	__asm__ volatile("mov %0, sp" : "=r"(sp));
	return (sp);
}

#else

#define ARCH_CLOCK_SOURCE "tsc"
#define ARCH_JUMP_SP 6
#define ARCH_JUMP_ROTATION 17

ARCH_INLINE uint64_t
arch_ticks(void)
{
	return (__builtin_ia32_rdtsc());
}

/* One instruction is enough, and a lock prefix would be slow. */
ARCH_INLINE bool
arch_advance(uint64_t *word, uint64_t from)
{
	bool done;

	__asm__ volatile("cmpxchgq %3, %1"
			 : "=@ccz"(done), "+m"(*word), "+a"(from)
			 : "r"(from + 1)
			 : "memory");
	return (done);
}

ARCH_INLINE uintptr_t
arch_stack_pointer(void)
{
	uintptr_t sp;

	__asm__ volatile("mov %%rsp, %0" : "=r"(sp));
	return (sp);
}

#endif

#endif
