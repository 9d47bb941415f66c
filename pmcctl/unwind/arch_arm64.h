/* SPDX-License-Identifier: BSD-2-Clause */

/* The constants of arch.h for arm64. */

#ifndef PMCCTL_UNWIND_ARCH_ARM64_H
#define PMCCTL_UNWIND_ARCH_ARM64_H

#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_ABI PMCD_ABI_ARM64

#define ARCH_FP 29
#define ARCH_RETURN_COLUMN 30
#define ARCH_SP 31
#define ARCH_PC 32
#define ARCH_REGISTERS 33

/* x19 to x29. */
#define ARCH_CALLEE_SAVED UINT64_C(0x3ff80000)

#define ARCH_LINK_REGISTER true
#define ARCH_RECORD_ON_TOP false /* gcc puts it below the local variables */
#define ARCH_SYSCALL_SIZE 4
#define ARCH_CODE_AFTER 1024

#endif
