/* SPDX-License-Identifier: BSD-2-Clause */

/* The constants of arch.h for x86-64. */

#ifndef PMCCTL_UNWIND_ARCH_X86_H
#define PMCCTL_UNWIND_ARCH_X86_H

#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_ABI PMCD_ABI_X86_64

#define ARCH_FP 6
#define ARCH_SP 7
#define ARCH_PC 16
#define ARCH_RETURN_COLUMN 16
#define ARCH_REGISTERS 17

/* rbx, rbp, and r12 to r15. */
#define ARCH_CALLEE_SAVED UINT64_C(0xf048)

#define ARCH_LINK_REGISTER false
#define ARCH_RECORD_ON_TOP true
#define ARCH_SYSCALL_SIZE 2
#define ARCH_CODE_AFTER 8

#endif
