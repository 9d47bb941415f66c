/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Finds what an NMI interrupted, and its call stack, on FreeBSD. */

#include "glue.h"

/* clang-format off */
#include <vm/vm.h>
#include <vm/vm_param.h>
#include <vm/pmap.h>
#include <vm/vm_map.h>

#include <machine/cpu.h>
#include <machine/md_var.h>
#include <machine/stack.h>
/* clang-format on */

#include <sys/sysent.h>

#define LEVEL_BITS 9

/*
 * Within an exec the registers may already be those of a setuid program, before
 * pmk_exec() has detached the thread.
 */
static const struct trapframe *
user_registers(const struct trapframe *registers)
{
	if (TRAPF_USERMODE(registers))
		return (registers);
	if ((curproc->p_flag & (P_KPROC | P_INEXEC | P_WEXIT)) != 0 ||
	    (curthread->td_pflags & (TDP_KTHREAD | TDP_EXECVMSPC)) != 0)
		return (NULL);
	return (curthread->td_frame);
}

static void
save_registers(struct pmk_frame *frame, const struct trapframe *user)
{
	const uint64_t words[PMK_REGISTERS] = { user->tf_rax, user->tf_rbx,
		user->tf_rcx, user->tf_rdx, user->tf_rsi, user->tf_rdi,
		user->tf_rbp, user->tf_rsp, user->tf_rip, user->tf_r8,
		user->tf_r9, user->tf_r10, user->tf_r11, user->tf_r12,
		user->tf_r13, user->tf_r14, user->tf_r15 };

	memcpy(frame->user_registers, words, sizeof(words));
	frame->user_bits = SV_CURPROC_FLAG(SV_LP64) ? 64 : 32;
}

struct pmk_frame
pmk_frame_of(struct trapframe *registers)
{
	const struct trapframe *user = user_registers(registers);
	struct pmk_frame frame = { .address = TRAPF_PC(registers),
		.pid = curproc->p_pid,
		.tid = curthread->td_tid,
		.user = TRAPF_USERMODE(registers),
		.task = curthread,
		.registers = registers };

	if (user != NULL) {
		frame.user_address = TRAPF_PC(user);
		if (SV_CURPROC_FLAG(SV_LP64))
			frame.user_frame = user->tf_rbp;
		save_registers(&frame, user);
	}
	return (frame);
}

/* The kernel is built with frame pointers. */
unsigned
pmk_os_callers(const struct pmk_frame *frame, uint64_t *callers, unsigned most)
{
	const struct trapframe *registers = frame->registers;
	vm_offset_t at = registers->tf_rbp, below = 0;
	unsigned count = 0;

	while (count < most && at > below &&
	    kstack_contains(curthread, at, 2 * sizeof(uint64_t))) {
		const uint64_t *words = (const uint64_t *)at;

		if (words[1] < VM_MIN_KERNEL_ADDRESS)
			break;
		callers[count++] = words[1];
		below = at;
		at = words[0];
	}
	return (count);
}

/*
 * Where the direct map shows a byte of ordinary user memory, or NULL.  No page
 * or table is freed before this CPU has answered a shootdown, which it cannot
 * do meanwhile.
 */
static const char *
translate(pmap_t pmap, uint64_t address)
{
	const uint64_t needed = X86_PG_V | X86_PG_U;
	const uint64_t *table = pmap->pm_pmltop;

	for (int shift = la57 ? PML5SHIFT : PML4SHIFT;; shift -= LEVEL_BITS) {
		uint64_t entry = __atomic_load_n(
		    &table[address >> shift & (NPTEPG - 1)], __ATOMIC_RELAXED);
		uint64_t within = (UINT64_C(1) << shift) - 1;

		if ((entry & needed) != needed ||
		    (entry & PG_FRAME) >= dmaplimit)
			return (NULL);
		if (shift > PAGE_SHIFT && (entry & X86_PG_PS) == 0)
			table =
			    (const uint64_t *)PHYS_TO_DMAP(entry & PG_FRAME);
		else if ((entry & PG_MANAGED) == 0)
			return (NULL);
		else
			return ((const char *)PHYS_TO_DMAP(
			    (entry & PG_FRAME & ~within) | (address & within)));
	}
}

/* copyin(9) could fault, which an NMI must not. */
bool
pmk_os_peek(void *to, uint64_t from, size_t size)
{
	pmap_t pmap = PCPU_GET(curpmap);

	if (from >= VM_MAXUSER_ADDRESS || size > VM_MAXUSER_ADDRESS - from ||
	    curproc->p_vmspace == NULL ||
	    pmap != vmspace_pmap(curproc->p_vmspace))
		return (false);
	for (size_t done = 0, part; done < size; done += part) {
		const char *bytes = translate(pmap, from + done);

		if (bytes == NULL)
			return (false);
		part = MIN(size - done, PAGE_SIZE - (from + done) % PAGE_SIZE);
		memcpy((char *)to + done, bytes, part);
	}
	return (true);
}
