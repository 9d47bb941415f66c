/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Finds the watched thread that belongs to one of the kernel's tasks. */

#include "core.h"

#define BUCKET_BITS 12

static struct bucket {
	struct pmk_spin lock;
	struct pmk_thread *chain;
} buckets[1 << BUCKET_BITS];

static struct bucket *
bucket_of(const void *task)
{
	/* Multiplying by 2^64 / phi spreads aligned addresses. */
	return (&buckets[(uintptr_t)task * 0x9e3779b97f4a7c15ULL >>
	    (64 - BUCKET_BITS)]);
}

struct pmk_spin *
pmk_thread_lock(const void *task)
{
	return (&bucket_of(task)->lock);
}

struct pmk_thread **
pmk_thread_link(const void *task)
{
	struct pmk_thread **link = &bucket_of(task)->chain;

	while (*link != NULL && (*link)->task != task)
		link = &(*link)->chain;
	return (link);
}

struct pmk_thread *
pmk_thread_find(const void *task)
{
	return (*pmk_thread_link(task));
}

struct pmk_target
pmk_thread_activate(const void *task, unsigned cpu)
{
	struct bucket *bucket = bucket_of(task);
	struct pmk_target target = { NULL, NULL };

	if (__atomic_load_n(&bucket->chain, __ATOMIC_RELAXED) == NULL)
		return (target);
	pmk_os_lock(&bucket->lock);
	if ((target.thread = pmk_thread_find(task)) != NULL) {
		target.context = target.thread->context;
		__atomic_store_n(&target.thread->cpu, cpu, __ATOMIC_RELAXED);
	}
	pmk_os_unlock(&bucket->lock);
	return (target);
}
