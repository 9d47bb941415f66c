/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Makes slots sample, and queues their samples.
 *
 * An event samples on its ordinary slot, and so on the same counter that others
 * count on.  A counter has one period, so a second sampler of the event gets a
 * second slot.  The module's rings serve everyone and must be emptied promptly,
 * so each sampler's samples wait in queues of its own.
 */

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "os/machine.h"
#include "source/kmod/device.h"
#include "source/kmod/sampling.h"
#include "x86/ibs.h"
#include "x86/user_registers.h"

#define QUEUE_BYTES_MIN 16384

_Static_assert(PMK_CALLERS_MAX < RECORD_DEPTH_MAX, "a stack fits a record");
_Static_assert(PMK_STACK_BYTES_MAX >= PROTO_STACK_COPY_MAX &&
	PMK_REGISTERS == X86_USER_REGISTERS,
    "the module can make every copy");

/* Copies of the module's records, with the sample event's index as the slot. */
struct queue {
	char *bytes;
	size_t start, end, size;
};

struct kmod_buffer {
	struct record_buffer buffer;
	struct queue queues[CPUS_MAX];
};

struct sampling_slot {
	LIST_ENTRY(sampling_slot) link;
	struct sample_event *event;
	struct slot *slot;
	unsigned refs;
	uint64_t version;     /* changes with its period */
	uint64_t lost;	      /* the slot's total over all CPUs, as last read */
	uint64_t ring_losses; /* at that time */
	bool skipping;	      /* the module has been throttled since */
	struct cpus throttled;
};

static LIST_HEAD(, sampling_slot) sampling_slots = LIST_HEAD_INITIALIZER(
    sampling_slots);
static uint64_t serial; /* for tags and versions */
static void (*drain_rings)(void);

void
sampling_init(void (*drain)(void))
{
	drain_rings = drain;
}

/*
 * Only one sample event makes a slot overflow, and the CPUs' totals include
 * every table.  So the losses in them are that event's, whatever its target.
 */
static int
read_lost(const struct slot *slot, uint64_t *lost, struct fault *fault)
{
	unsigned nslots = slot->number + 1;
	struct pmk_cpu_reading *readings =
	    module_read_cpus(module_known(), nslots, fault);
	const struct pmk_cpu_reading *reading = readings;

	if (readings == NULL)
		return (-1);
	*lost = 0;
	CPUS_FOREACH(cpu, module_known()) {
		*lost += reading->totals[slot->number].lost;
		reading = module_next_reading(reading, nslots);
	}
	free(readings);
	return (0);
}

static void
count_losses(struct sampling_slot *ss)
{
	uint64_t losses = ring_losses(), lost;
	struct fault ignored;

	if (read_lost(ss->slot, &lost, &ignored) == -1)
		return;
	ss->event->lost += lost - ss->lost;
	ss->lost = lost;
	ss->ring_losses = losses;
	ss->skipping = false;
}

static void
begin(struct record_buffer *buffer, bool thorough)
{
	struct sampling_slot *ss;

	drain_rings();
	/* Reading the losses interrupts every CPU, so it needs a reason. */
	LIST_FOREACH(ss, &sampling_slots, link)
		if (ss->event->sampler == buffer->sampler &&
		    (thorough || ss->skipping ||
			ss->ring_losses != ring_losses()))
			count_losses(ss);
}

static struct pmk_sample *
first_in(const struct queue *queue)
{
	return ((void *)(queue->bytes + queue->start));
}

static bool
peek(struct record_buffer *buffer, int cpu, uint64_t *time_ns)
{
	const struct queue *queue =
	    &((struct kmod_buffer *)buffer)->queues[cpu];

	if (queue->start == queue->end)
		return (false);
	*time_ns = first_in(queue)->time_ns;
	return (true);
}

static const struct stack_copy *
decode_copy(const struct pmk_sample *sample, const struct sampler *sampler)
{
	static struct stack_copy copy;
	bool ibs = (sample->record.flags & PMK_IBS) != 0;
	const struct pmk_stack_copy *from = (const void *)(sample->words +
	    sample->callers + (ibs ? PMK_IBS_WORDS : 0));

	x86_decode_registers(from->registers, from->bits == 64, &copy);
	copy.bytes = from->bytes;
	copy.size = from->size;
	copy.truncated = from->size == sampler->copy_bytes;
	return (&copy);
}

static bool
decode(const struct pmk_sample *sample, struct record *record)
{
	bool user = (sample->record.flags & PMK_USER) != 0;

	record->kind = PROTO_RECORD_SAMPLE;
	record->task = (struct task){ (pid_t)sample->pid, (pid_t)sample->tid };
	record->mode = user ? PROTO_MODE_USER : PROTO_MODE_KERNEL;
	record->period = sample->period;
	record->cgroup = 0;
	record->stack[0] = sample->address;
	memcpy(record->stack + 1, sample->words,
	    sample->callers * sizeof(sample->words[0]));
	record->depth = 1 + sample->callers;
	record->kernel_depth = user ? 0 : 1 + sample->kernel_callers;
	record->details.given = 0;
	if ((sample->record.flags & PMK_COPIED) != 0)
		record->copy =
		    decode_copy(sample, record->sample_event->sampler);
	return ((sample->record.flags & PMK_IBS) == 0 ||
	    ibs_decode_sample(
		x86_host(), sample->words + sample->callers, record));
}

/* A sample that began a throttling is taken twice: first as the throttle. */
static bool
take(struct record_buffer *buffer, int cpu, struct record *record)
{
	struct queue *queue = &((struct kmod_buffer *)buffer)->queues[cpu];
	struct pmk_sample *sample = first_in(queue);

	record->sample_event = &buffer->sampler->sample_events[sample->slot];
	if ((sample->record.flags & PMK_THROTTLED) != 0) {
		sample->record.flags &= ~PMK_THROTTLED;
		record->kind = PROTO_RECORD_THROTTLE;
		return (true);
	}
	queue->start += sample->record.size;
	return (decode(sample, record));
}

static void
end(struct record_buffer *buffer)
{
	for (int cpu = 0; cpu < buffer->nqueues; cpu++) {
		struct queue *queue =
		    &((struct kmod_buffer *)buffer)->queues[cpu];

		if (queue->start == queue->end)
			queue->start = queue->end = 0;
	}
}

static void
close_buffer(struct record_buffer *buffer)
{
	for (int cpu = 0; cpu < buffer->nqueues; cpu++)
		free(((struct kmod_buffer *)buffer)->queues[cpu].bytes);
	free(buffer);
}

static const struct record_buffer_ops ops = { begin, peek, take, end,
	close_buffer, NULL };

static int
open_buffer(struct sampler *sampler, struct fault *fault)
{
	struct kmod_buffer *kb;

	if (sampler_find(sampler, &ops) != NULL)
		return (0);
	if ((kb = calloc(1, sizeof(*kb))) == NULL)
		return (fail_memory(fault));
	kb->buffer.ops = &ops;
	sampler_add(sampler, &kb->buffer);
	return (0);
}

/* Records are moved down only when that frees half the queue, so seldom. */
static bool
make_room(struct queue *queue, size_t more, size_t limit)
{
	size_t size = queue->size > 0 ? queue->size : QUEUE_BYTES_MIN;
	char *bytes;

	if (queue->size - queue->end < more && queue->start > queue->size / 2) {
		queue->end -= queue->start;
		memmove(queue->bytes, queue->bytes + queue->start, queue->end);
		queue->start = 0;
	}
	if (queue->size - queue->end >= more)
		return (true);
	while (size - queue->end < more)
		size *= 2;
	if (size > limit || (bytes = realloc(queue->bytes, size)) == NULL)
		return (false);
	queue->bytes = bytes;
	queue->size = size;
	return (true);
}

/* Queues a sample, and notes whether throttling began with it. */
static void
enqueue(struct sample_event *event, int cpu, const struct pmk_sample *sample,
    bool throttle)
{
	struct sampler *sampler = event->sampler;
	struct kmod_buffer *kb = (void *)sampler_find(sampler, &ops);
	struct queue *queue = &kb->queues[cpu];
	struct pmk_sample *copy;

	if (!make_room(queue, sample->record.size, sampler->sample_bytes)) {
		event->lost++;
		event->throttled += throttle;
		return;
	}
	copy = memcpy(queue->bytes + queue->end, sample, sample->record.size);
	copy->slot = (uint32_t)event->index;
	if (!throttle)
		copy->record.flags &= ~PMK_THROTTLED;
	queue->end += sample->record.size;
	if (cpu >= kb->buffer.nqueues)
		kb->buffer.nqueues = cpu + 1;
	if (queue->end - queue->start >= QUEUE_BYTES_MIN)
		sampler->wake(sampler->arg);
}

static int
start_sampling(struct slot *slot, const struct event_group *group,
    struct sample_event *event, struct fault *fault)
{
	struct sampling_slot *ss;
	uint64_t lost;

	if (open_buffer(event->sampler, fault) == -1 ||
	    read_lost(slot, &lost, fault) == -1)
		return (-1);
	if ((ss = malloc(sizeof(*ss))) == NULL)
		return (fail_memory(fault));
	*ss = (struct sampling_slot){ .event = event,
		.slot = slot,
		.lost = lost,
		.ring_losses = ring_losses() };
	slot->setting.tag = ++serial;
	slot->setting.flags = (group->tasks != NULL ? PMK_PER_THREAD : 0) |
	    (event->sampler->callers ? PMK_CALLERS : 0);
	slot->setting.stack_bytes = (uint16_t)event->sampler->copy_bytes;
	LIST_INSERT_HEAD(&sampling_slots, ss, link);
	slot->sampling = ss;
	return (0);
}

/* In a slot's encoding, sample_event numbers the slots of one event. */
struct slot *
sampling_get_slot(const struct event_group *group, unsigned member, uid_t user,
    struct fault *fault)
{
	struct encoding encoding = group->members[member];
	struct sample_event *event = event_group_sample_event(group, member);
	struct slot *slot;

	for (encoding.sample_event = 0;; encoding.sample_event++) {
		if ((slot = slot_get(&encoding, user, fault)) == NULL ||
		    event == NULL)
			return (slot);
		if (slot->sampling == NULL || slot->sampling->event == event)
			break;
		slot_release(slot);
	}
	if (slot->sampling == NULL &&
	    start_sampling(slot, group, event, fault) == -1) {
		slot_release(slot);
		return (NULL);
	}
	slot->sampling->refs++;
	return (slot);
}

/* Collects the last samples, as the sampler may be moving to another source. */
void
sampling_release_slot(const struct event_group *group, struct slot *slot)
{
	struct sampling_slot *ss = slot->sampling;

	assert(group->sampler == NULL || ss->refs > 0);
	if (group->sampler != NULL && --ss->refs == 0) {
		count_losses(ss);
		drain_rings();
		LIST_REMOVE(ss, link);
		free(ss);
		slot->sampling = NULL;
		slot->setting = (struct sample_setting){ 0 };
	}
	slot_release(slot);
}

void
sampling_set_rates(struct slot_group *group)
{
	group->sampling = 0;
	for (unsigned m = 0; m < group->size; m++) {
		struct sampling_slot *ss = group->slots[m]->sampling;
		struct sample_setting *to = &group->slots[m]->setting;
		const struct sample_rate *rate = &ss->event->rate;
		uint32_t timed = rate->frequency != 0 ? PMK_TIMED : 0;
		uint64_t period =
		    timed != 0 ? NS_PER_S / rate->frequency : rate->period;

		if (period != to->period || timed != (to->flags & PMK_TIMED)) {
			to->period = period;
			to->flags = (to->flags & ~PMK_TIMED) | timed;
			ss->version = ++serial;
		}
		if (ss->version > group->sampling)
			group->sampling = ss->version;
	}
}

void
sampling_deliver(int cpu, const struct pmk_sample *sample)
{
	const struct slot *slot = slot_by_number(sample->slot % PMK_SLOTS_MAX);
	struct sampling_slot *ss = slot != NULL ? slot->sampling : NULL;
	bool throttled = (sample->record.flags & PMK_THROTTLED) != 0, was;

	if (ss == NULL || slot->setting.tag != sample->tag)
		return;
	was = cpus_has(&ss->throttled, cpu);
	enqueue(ss->event, cpu, sample, throttled && !was);
	ss->skipping |= throttled || was;
	if (throttled)
		cpus_add(&ss->throttled, cpu);
	else
		cpus_remove(&ss->throttled, cpu);
}
