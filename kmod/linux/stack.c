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

static void
save_registers(struct pmk_frame *frame, struct pt_regs *user)
{
	const uint64_t words[PMK_REGISTERS] = { user->ax, user->bx, user->cx,
		user->dx, user->si, user->di, user->bp, user->sp, user->ip,
		user->r8, user->r9, user->r10, user->r11, user->r12, user->r13,
		user->r14, user->r15 };

	memcpy(frame->user_registers, words, sizeof(words));
	frame->user_bits = user_64bit_mode(user) ? 64 : 32;
}

/* Whether the kernel's entry code is still pushing the user's registers. */
static bool
is_being_saved(struct pt_regs *user, struct pt_regs *regs)
{
	return (!user_mode(regs) && regs->sp > (unsigned long)user &&
	    regs->sp <= (unsigned long)(user + 1));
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
		if (!is_being_saved(user, regs))
			save_registers(&frame, user);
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
