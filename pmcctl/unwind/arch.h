/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * All that the unwinder knows of the instruction set, which is pmcctl's own.
 * The stacks of other programs are followed by frame pointer alone.
 *
 * Each architecture's header defines these, with registers by DWARF's numbers:
 *
 *	ARCH_ELF_MACHINE, ARCH_ABI
 *	ARCH_FP, ARCH_SP, ARCH_PC
 *	ARCH_REGISTERS		one more than the highest
 *	ARCH_RETURN_COLUMN	that of the return address, in a rule
 *	ARCH_CALLEE_SAVED	the set that a function gives back as they were
 *	ARCH_LINK_REGISTER	whether a call leaves its return address in that
 *				column's register, and not on the stack
 *	ARCH_RECORD_ON_TOP	whether the caller's stack always starts just
 *				above a frame record
 *	ARCH_SYSCALL_SIZE	the length of a system call instruction
 *	ARCH_CODE_AFTER		see ARCH_CODE_BEFORE
 */

#ifndef PMCCTL_UNWIND_ARCH_H
#define PMCCTL_UNWIND_ARCH_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

#if defined(__aarch64__)
#include "pmcctl/unwind/arch_arm64.h"
#else
#include "pmcctl/unwind/arch_x86.h"
#endif

/*
 * A frame pointer points to a frame record, which holds the caller's frame
 * pointer and then the return address.
 */
#define ARCH_WORD 8
#define ARCH_FRAME_RECORD (2 * ARCH_WORD)

/* The stack pointer is a multiple of this at a call. */
#define ARCH_STACK_ALIGNMENT 16

/* The code at an ELF file's entry point makes its last call within this. */
#define ARCH_ENTRY_SIZE 64

/* The functions below read so many bytes before an address, and after it. */
#define ARCH_CODE_BEFORE 8
#define ARCH_CODE_SIZE (ARCH_CODE_BEFORE + ARCH_CODE_AFTER)

struct rule;

/* Whether the instruction that ends there may be a call, or a system call. */
bool arch_follows_call(const unsigned char *code);
bool arch_follows_syscall(const unsigned char *code);

/*
 * Returns the rule that the instructions there imply, for code that has none,
 * or NULL.  Most show that the function has no frame, as at its entry.
 */
const struct rule *arch_rule_of_code(const unsigned char *code, bool is_return);

/*
 * Whether the code from there on shows that the link register still has the
 * return address, and that the frame pointer is still the caller's.
 */
bool arch_returns_by_link(const unsigned char *code);

/* Whether a rule shows that the frame pointer is its function's own. */
bool arch_has_frame_record(const struct rule *);

/* Whether a Go function has made its frame record, given its registers. */
bool arch_go_has_record(uint64_t fp, uint64_t sp, uint64_t callers_sp);

/* Removes any signature from a return address. */
uint64_t arch_plain_address(uint64_t);

#endif
