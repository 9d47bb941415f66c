/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * All that the unwinder knows of the instruction set, which is x86-64.  The
 * stacks of other programs are followed by frame pointer alone.
 */

#ifndef PMCCTL_UNWIND_ARCH_H
#define PMCCTL_UNWIND_ARCH_H

#include <elf.h>
#include <stdbool.h>

#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_ABI PMCD_ABI_X86_64

/* Registers, by their DWARF numbers. */
#define ARCH_FP 6
#define ARCH_SP 7
#define ARCH_PC 16
#define ARCH_RETURN_COLUMN 16
#define ARCH_REGISTERS 17

/* A function gives these back as it found them: rbx, rbp, and r12 to r15. */
#define ARCH_CALLEE_SAVED (1U << 3 | 1U << ARCH_FP | 0xfU << 12)

/*
 * A frame pointer points to a frame record, which holds the caller's frame
 * pointer and then the return address.  The caller's stack follows it.
 */
#define ARCH_WORD 8
#define ARCH_FRAME_RECORD (2 * ARCH_WORD)

/* The stack pointer is a multiple of this at a call. */
#define ARCH_STACK_ALIGNMENT 16

/* The code at an ELF file's entry point makes its last call within this. */
#define ARCH_ENTRY_SIZE 64

/* The length of a system call instruction. */
#define ARCH_SYSCALL_SIZE 2

/* The functions below read up to so many bytes on each side of an address. */
#define ARCH_CODE_REACH 8

/* Whether the instruction that ends there may be a call, or a system call. */
bool arch_follows_call(const unsigned char *code);
bool arch_follows_syscall(const unsigned char *code);

/*
 * Whether the instruction there shows that its function has no frame, so that
 * the return address is on top of the stack.
 */
bool arch_has_no_frame(const unsigned char *code);

#endif
