/* SPDX-License-Identifier: BSD-2-Clause */

#include <errno.h>
#include <string.h>

#include "os/device.h"
#include "source/kmod/module.h"
#include "source/kmod/ring.h"

static struct reader {
	struct pmk_ring *ring;
	uint32_t size;
	uint64_t at, end;
} readers[CPUS_MAX];
static struct cpus opened;

int
ring_open_all(uint32_t size, struct fault *fault)
{
	CPUS_FOREACH(cpu, module_known()) {
		struct pmk_make_ring request = { (uint32_t)cpu, size };
		struct pmk_ring *ring;

		if (cpus_has(&opened, cpu))
			continue;
		/* It exists already if only the mapping failed last time. */
		if (module_call(PMK_RING, &request, fault) == 0)
			readers[cpu].size = size;
		else if (errno != EEXIST)
			return (-1);
		ring =
		    device_map(module_fd(), PMK_RING_DATA + readers[cpu].size,
			(off_t)PMK_RING_OFFSET(cpu));
		if (ring == NULL)
			return (fail(fault, FAULT_RESOURCES,
			    "cannot map the module's log: %s; try again later",
			    strerror(errno)));
		readers[cpu] =
		    (struct reader){ .ring = ring, .size = readers[cpu].size };
		cpus_add(&opened, cpu);
	}
	return (0);
}

void
ring_close_all(void)
{
	CPUS_FOREACH(cpu, &opened)
		device_unmap(
		    readers[cpu].ring, PMK_RING_DATA + readers[cpu].size);
	opened = (struct cpus){ 0 };
}

const struct cpus *
ring_cpus(void)
{
	return (&opened);
}

/* Acquire: the records before the head are whole. */
static uint64_t
head_of(int cpu)
{
	return (__atomic_load_n(&readers[cpu].ring->head, __ATOMIC_ACQUIRE));
}

/* The module calls at each quarter, so less than that can wait till then. */
bool
ring_is_urgent(void)
{
	CPUS_FOREACH(cpu, &opened)
		if (head_of(cpu) - readers[cpu].at >= readers[cpu].size / 5)
			return (true);
	return (false);
}

uint64_t
ring_losses(void)
{
	uint64_t sum = 0;

	CPUS_FOREACH(cpu, &opened)
		sum +=
		    __atomic_load_n(&readers[cpu].ring->lost, __ATOMIC_RELAXED);
	return (sum);
}

void
ring_begin(int cpu)
{
	readers[cpu].end = head_of(cpu);
}

const struct pmk_record *
ring_next(int cpu)
{
	struct reader *reader = &readers[cpu];
	const struct pmk_record *record;

	if (reader->at >= reader->end)
		return (NULL);
	record = (const void *)((const char *)reader->ring + PMK_RING_DATA +
	    reader->at % reader->size);
	reader->at += record->size;
	return (record);
}

/* Release: the records have been read before the module may reuse them. */
void
ring_release(int cpu)
{
	__atomic_store_n(
	    &readers[cpu].ring->tail, readers[cpu].at, __ATOMIC_RELEASE);
}
