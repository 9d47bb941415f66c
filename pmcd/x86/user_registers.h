/* SPDX-License-Identifier: BSD-2-Clause */

/* The user registers of a sample, as perf and the module both give them. */

#ifndef PMCD_X86_USER_REGISTERS_H
#define PMCD_X86_USER_REGISTERS_H

#include "core/record.h"

/* They are ax, bx, cx, dx, si, di, bp, sp, ip, and r8 to r15. */
#define X86_USER_REGISTERS 17

/* The same, as a value for perf_event_attr's sample_regs_user. */
#define X86_PERF_USER_REGISTERS UINT64_C(0xff01ff)
#define X86_PERF_STACK_POINTER UINT64_C(0x80)

/* Sets all of a copy but its stack. */
void x86_decode_registers(
    const uint64_t *words, bool is_64_bit, struct stack_copy *);

#endif
