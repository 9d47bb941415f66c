/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Finds what an NMI interrupted, and its call stack, on Linux. */

#include "glue.h"

#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include <asm/unwind.h>

/*
 * Within an exec the registers may already be those of a setuid program, before
 * pmk_exec() has detached the thread.
 */
static struct pt_regs *
user_registers(struct pt_regs *regs)
{
	if (user_mode(regs))
		return (regs);
	if (current->mm == NULL || current->in_execve ||
	    (current->flags & (PF_KTHREAD | PF_IO_WORKER)) != 0)
		return (NULL);
	return (task_pt_regs(current));
}

struct pmk_frame
pmk_frame_of(struct pt_regs *regs)
{
	struct pt_regs *user = user_registers(regs);
	struct pmk_frame frame = { .address = instruction_pointer(regs),
		.user = user_mode(regs),
		.task = current,
		.registers = regs };

	if (user != NULL) {
		frame.user_address = instruction_pointer(user);
		frame.user_frame = user_64bit_mode(user) ? user->bp : 0;
	}
	return (frame);
}

/* The kernel's unwinder follows frame pointers or ORC, as it was built. */
unsigned
pmk_os_callers(const struct pmk_frame *frame, uint64_t *callers, unsigned most)
{
	struct unwind_state state;
	unsigned count = 0;

	for (unwind_start(&state, current, frame->registers, NULL);
	     count < most && !unwind_done(&state); unwind_next_frame(&state)) {
		unsigned long address = unwind_get_return_address(&state);

		if (address == 0)
			break;
		if (count > 0 || address != frame->address)
			callers[count++] = address;
	}
	return (count);
}

bool
pmk_os_peek(void *to, uint64_t from, size_t size)
{
	return (copy_from_user_nmi(to, u64_to_user_ptr(from), size) == 0);
}
