/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Writes a sample, with its call chain and stack, to a ring, in an NMI. */

#include "core.h"

#define PAGE_BYTES 4096

/* A stack pointer may lead into a device's memory, which is slow to read. */
#define COPY_NS_MAX 1000000

_Static_assert(sizeof(struct pmk_sample) +
	    (PMK_CALLERS_MAX + PMK_IBS_WORDS) * sizeof(uint64_t) +
	    sizeof(struct pmk_stack_copy) + PMK_STACK_BYTES_MAX <=
	0xffff,
    "a sample's size fits its field");

/* Each frame starts with its caller's frame and its return address. */
static unsigned
walk_user(uint64_t frame, uint64_t *callers, unsigned count)
{
	uint64_t link[2];

	while (count < PMK_CALLERS_MAX && frame != 0 &&
	    frame % sizeof(frame) == 0 &&
	    pmk_os_peek(link, frame, sizeof(link)) && link[1] != 0) {
		callers[count++] = link[1];
		/* A stack grows down, so this also ends a loop. */
		frame = link[0] > frame ? link[0] : 0;
	}
	return (count);
}

/* IBS may have tagged an instruction in another mode than the frame's. */
static void
find_callers(
    struct pmk_sample *sample, const struct pmk_frame *frame, uint64_t *callers)
{
	unsigned count = 0;

	if ((sample->record.flags & PMK_USER) == 0) {
		if (!frame->user && frame->registers != NULL)
			count =
			    pmk_os_callers(frame, callers, PMK_CALLERS_MAX - 1);
		sample->kernel_callers = count;
		if (frame->user_address != 0)
			callers[count++] = frame->user_address;
	}
	sample->callers = walk_user(frame->user_frame, callers, count);
}

/* The active thread changes a moment before the kernel's task does. */
static bool
is_other_task(const struct pmk_cpu *cpu, const struct pmk_setting *setting,
    const struct pmk_frame *frame)
{
	return ((setting->flags & PMK_PER_THREAD) != 0 &&
	    cpu->active.thread != NULL &&
	    cpu->active.thread->task != frame->task);
}

/*
 * Returns the copy's length.  The size is kept out of the ring until the end,
 * as the daemon could overwrite it there.
 */
static size_t
copy_stack(struct pmk_cpu *cpu, struct pmk_stack_copy *copy,
    const struct pmk_frame *frame, size_t most)
{
	uint64_t sp = frame->user_registers[PMK_REGISTER_SP];
	uint64_t start = pmk_os_now(), spent = 0;
	size_t size = 0;

	if (frame->user_bits == 32)
		sp = (uint32_t)sp;
	while (size < most && spent < COPY_NS_MAX) {
		size_t part = PAGE_BYTES - (sp + size) % PAGE_BYTES;

		if (part > most - size)
			part = most - size;
		if (!pmk_os_peek(copy->bytes + size, sp + size, part))
			break;
		size += part;
		spent = pmk_os_now() - start;
	}
	cpu->copy_ns += spent < COPY_NS_MAX ? spent : COPY_NS_MAX;
	memcpy(copy->registers, frame->user_registers, sizeof(copy->registers));
	copy->bits = frame->user_bits;
	copy->size = size;
	return (sizeof(*copy) + (size + 7) / 8 * 8);
}

static bool
write_sample(struct pmk_cpu *cpu, struct pmk_sample *head,
    const struct pmk_frame *frame, size_t stack_bytes, const uint64_t *ibs)
{
	struct pmk_writer *writer =
	    stack_bytes != 0 ? &cpu->copy_writer : &cpu->writer;
	size_t callers = head->callers * sizeof(uint64_t);
	size_t words = ibs != NULL ? PMK_IBS_WORDS * sizeof(uint64_t) : 0;
	size_t size = sizeof(*head) + callers + words;
	bool copies = stack_bytes != 0 && frame->user_bits != 0;
	struct pmk_sample *sample = pmk_ring_reserve(writer,
	    size + (copies ? sizeof(struct pmk_stack_copy) + stack_bytes : 0));

	if (sample == NULL)
		return (false);
	memcpy(sample->words, cpu->callers, callers);
	if (ibs != NULL)
		memcpy(sample->words + head->callers, ibs, words);
	if (copies) {
		size += copy_stack(
		    cpu, (void *)((char *)sample + size), frame, stack_bytes);
		head->record.flags |= PMK_COPIED;
	}
	head->record.size = size;
	*sample = *head;
	pmk_ring_publish(writer, size);
	return (true);
}

void
pmk_sample_log(struct pmk_cpu *cpu, unsigned i, uint64_t period,
    const struct pmk_frame *frame, const uint64_t *ibs, uint64_t now)
{
	struct pmk_counter *counter = &cpu->hw.counters[i];
	const struct pmk_setting *setting = &counter->setting;
	struct pmk_sample head = { .record.type = PMK_RECORD_SAMPLE,
		.time_ns = now,
		.address = frame->address,
		.period = period,
		.pid = frame->pid,
		.tid = frame->tid,
		.cpu = cpu->id,
		.slot = setting->slot,
		.tag = setting->tag };
	bool user = frame->user;

	counter->due = false;
	if (ibs != NULL) {
		head.address =
		    pmk_ibs_address(&cpu->hw.pmu, i, ibs, frame->address);
		user = (int64_t)head.address >= 0;
	}
	if (is_other_task(cpu, setting, frame) ||
	    (ibs != NULL && head.address == 0)) {
		counter->lost++;
		return;
	}
	head.record.flags = (user ? PMK_USER : 0) |
	    (cpu->skip != 0 ? PMK_THROTTLED : 0) | (ibs != NULL ? PMK_IBS : 0);
	if (cpu->active.context != NULL)
		head.record.context = cpu->active.context->object.id;
	if ((setting->flags & PMK_CALLERS) != 0)
		find_callers(&head, frame, cpu->callers);
	if (!write_sample(cpu, &head, frame, setting->stack_bytes, ibs))
		counter->lost++;
}
