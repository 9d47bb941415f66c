/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>
#include <string.h>

#include "source/kmod/journal.h"
#include "source/kmod/lease.h"
#include "source/kmod/outlet.h"
#include "x86/ibs.h"

#define QUEUE_BYTES_MIN 16384

_Static_assert(PMK_CALLERS_MAX < RECORD_DEPTH_MAX, "a stack fits a record");

/* It holds copies of the module's records, whose slots are probes' indexes. */
struct queue {
	char *bytes;
	size_t start, end, size;
};

struct kmod_outlet {
	struct record_buffer outlet;
	struct queue queues[CPUS_MAX];
};

static void
begin(struct record_buffer *outlet, bool thorough)
{
	journal_drain();
	lease_count_losses(outlet->sampler, thorough);
}

static struct pmk_sample *
first_in(const struct queue *queue)
{
	return ((void *)(queue->bytes + queue->start));
}

static bool
peek(struct record_buffer *outlet, int cpu, uint64_t *time_ns)
{
	const struct queue *queue =
	    &((struct kmod_outlet *)outlet)->queues[cpu];

	if (queue->start == queue->end)
		return (false);
	*time_ns = first_in(queue)->time_ns;
	return (true);
}

static bool
decode(const struct pmk_sample *sample, struct record *record)
{
	bool user = (sample->record.flags & PMK_USER) != 0;

	record->kind = PROTO_RECORD_SAMPLE;
	record->task = (struct task){ (pid_t)sample->pid, (pid_t)sample->tid };
	record->mode = user ? PROTO_MODE_USER : PROTO_MODE_KERNEL;
	record->period = sample->period;
	record->stack[0] = sample->address;
	memcpy(record->stack + 1, sample->words,
	    sample->callers * sizeof(sample->words[0]));
	record->depth = 1 + sample->callers;
	record->kernel_depth = user ? 0 : 1 + sample->kernel_callers;
	record->details.given = 0;
	return ((sample->record.flags & PMK_IBS) == 0 ||
	    ibs_take(x86_host(), sample->words + sample->callers, record));
}

/* A sample that began a throttling stays for a second turn. */
static bool
take(struct record_buffer *outlet, int cpu, struct record *record)
{
	struct queue *queue = &((struct kmod_outlet *)outlet)->queues[cpu];
	struct pmk_sample *sample = first_in(queue);

	record->sample_event = &outlet->sampler->sample_events[sample->slot];
	if ((sample->record.flags & PMK_THROTTLED) != 0) {
		sample->record.flags &= ~PMK_THROTTLED;
		record->kind = PROTO_RECORD_THROTTLE;
		return (true);
	}
	queue->start += sample->record.size;
	return (decode(sample, record));
}

static void
end(struct record_buffer *outlet)
{
	for (int cpu = 0; cpu < outlet->nqueues; cpu++) {
		struct queue *queue =
		    &((struct kmod_outlet *)outlet)->queues[cpu];

		if (queue->start == queue->end)
			queue->start = queue->end = 0;
	}
}

static void
close_outlet(struct record_buffer *outlet)
{
	for (int cpu = 0; cpu < outlet->nqueues; cpu++)
		free(((struct kmod_outlet *)outlet)->queues[cpu].bytes);
	free(outlet);
}

static const struct record_buffer_ops ops = { begin, peek, take, end,
	close_outlet, NULL };

int
outlet_open(struct sampler *sampler, struct fault *fault)
{
	struct kmod_outlet *ko;

	if (sampler_find(sampler, &ops) != NULL)
		return (0);
	if ((ko = calloc(1, sizeof(*ko))) == NULL)
		return (fail_memory(fault));
	ko->outlet.ops = &ops;
	sampler_add(sampler, &ko->outlet);
	return (0);
}

/* Records are moved down only when that frees half, so it is seldom. */
static bool
make_room(struct queue *queue, size_t more, size_t limit)
{
	size_t size = queue->size > 0 ? 2 * queue->size : QUEUE_BYTES_MIN;
	char *bytes;

	if (queue->size - queue->end >= more)
		return (true);
	if (queue->start > queue->size / 2) {
		queue->end -= queue->start;
		memmove(queue->bytes, queue->bytes + queue->start, queue->end);
		queue->start = 0;
		return (true);
	}
	if (size > limit || (bytes = realloc(queue->bytes, size)) == NULL)
		return (false);
	queue->bytes = bytes;
	queue->size = size;
	return (true);
}

void
outlet_put(struct sample_event *sample_event, int cpu,
    const struct pmk_sample *sample, bool throttle)
{
	struct sampler *sampler = sample_event->sampler;
	struct kmod_outlet *ko = (void *)sampler_find(sampler, &ops);
	struct queue *queue = &ko->queues[cpu];
	struct pmk_sample *copy;

	if (!make_room(queue, sample->record.size, sampler->ring_bytes / 2)) {
		sample_event->lost++;
		sample_event->throttled += throttle;
		return;
	}
	copy = memcpy(queue->bytes + queue->end, sample, sample->record.size);
	copy->slot = (uint32_t)sample_event->index;
	if (!throttle)
		copy->record.flags &= ~PMK_THROTTLED;
	queue->end += sample->record.size;
	if (cpu >= ko->outlet.nqueues)
		ko->outlet.nqueues = cpu + 1;
	if (queue->end - queue->start >= QUEUE_BYTES_MIN)
		sampler->wake(sampler->arg);
}
