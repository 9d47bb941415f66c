/* SPDX-License-Identifier: BSD-2-Clause */

/* Merges the per-CPU queues of a sampler's records in order of time. */

#include "core/sampler.h"

/* The larger holds 32 ms of 32 KiB copies at 4 kHz. */
#define COPY_RING_MAX ((size_t)4 << 20)
#define COPY_RING_MIN ((size_t)1 << 20)
#define COPY_RINGS_TOTAL ((size_t)256 << 20)

/* A queue with a record to give.  They form a heap, the earliest on top. */
struct head {
	uint64_t time_ns;
	struct record_buffer *buffer;
	int queue;
};

uint64_t
periods_clamp(const struct periods *periods, uint64_t period)
{
	if (period < periods->min)
		return (periods->min);
	if (period > periods->max)
		return (periods->max);
	return (period - period % periods->step);
}

size_t
sampler_copy_ring_max(int ncpus)
{
	size_t size = COPY_RING_MAX;

	while (size > COPY_RING_MIN && size * (size_t)ncpus > COPY_RINGS_TOTAL)
		size /= 2;
	return (size);
}

void
sampler_add(struct sampler *sampler, struct record_buffer *buffer)
{
	buffer->sampler = sampler;
	SLIST_INSERT_HEAD(&sampler->buffers, buffer, link);
}

struct record_buffer *
sampler_find(const struct sampler *sampler, const struct record_buffer_ops *ops)
{
	struct record_buffer *buffer;

	SLIST_FOREACH(buffer, &sampler->buffers, link)
		if (buffer->ops == ops)
			break;
	return (buffer);
}

void
sampler_clear(struct sampler *sampler)
{
	struct record_buffer *buffer;

	while ((buffer = SLIST_FIRST(&sampler->buffers)) != NULL) {
		SLIST_REMOVE_HEAD(&sampler->buffers, link);
		buffer->ops->close(buffer);
	}
}

void
sampler_run(struct sampler *sampler, bool run)
{
	struct record_buffer *buffer;

	SLIST_FOREACH(buffer, &sampler->buffers, link)
		if (buffer->ops->run != NULL)
			buffer->ops->run(buffer, run);
}

void
sampler_begin(struct sampler *sampler, bool thorough)
{
	struct record_buffer *buffer;

	SLIST_FOREACH(buffer, &sampler->buffers, link)
		buffer->ops->begin(buffer, thorough);
}

static bool
is_due(struct head *head, uint64_t until)
{
	return (head->buffer->ops->peek(
		    head->buffer, head->queue, &head->time_ns) &&
	    head->time_ns <= until);
}

static void
sift_down(struct head *heap, size_t count, size_t at)
{
	struct head head = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count &&
		    heap[child + 1].time_ns < heap[child].time_ns)
			child++;
		if (head.time_ns <= heap[child].time_ns)
			break;
		heap[at] = heap[child];
	}
	heap[at] = head;
}

bool
sampler_drain(struct sampler *sampler, uint64_t until, size_t most,
    void (*visit)(struct record *, void *), void *arg)
{
	static struct head heap[SAMPLER_BUFFERS_MAX * CPUS_MAX];
	struct record_buffer *buffer;
	struct record record;
	size_t count = 0;

	SLIST_FOREACH(buffer, &sampler->buffers, link)
		for (int queue = 0; queue < buffer->nqueues; queue++) {
			heap[count] = (struct head){ 0, buffer, queue };
			count += is_due(&heap[count], until);
		}
	for (size_t at = count / 2; at-- > 0;)
		sift_down(heap, count, at);
	for (; count > 0 && most > 0; most--) {
		record.time_ns = heap->time_ns;
		record.cpu = heap->queue;
		record.copy = NULL;
		if (heap->buffer->ops->take(heap->buffer, heap->queue, &record))
			visit(&record, arg);
		if (!is_due(heap, until))
			*heap = heap[--count];
		sift_down(heap, count, 0);
	}
	SLIST_FOREACH(buffer, &sampler->buffers, link)
		buffer->ops->end(buffer);
	return (count == 0);
}
