/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Provides memory, and the rings that the daemon maps, on FreeBSD. */

#include "glue.h"

/* clang-format off */
#include <sys/rwlock.h>

#include <vm/vm.h>
#include <vm/vm_param.h>
#include <vm/pmap.h>
#include <vm/vm_kern.h>
#include <vm/vm_map.h>
#include <vm/vm_object.h>
#include <vm/vm_page.h>
#include <vm/vm_pager.h>
/* clang-format on */

MALLOC_DEFINE(M_PMCD, "pmcd", "performance counter state");

/* The kernel's mapping holds one reference to the object. */
struct ring {
	LIST_ENTRY(ring) link;
	vm_offset_t address;
	vm_object_t object;
};

static LIST_HEAD(, ring) rings = LIST_HEAD_INITIALIZER(rings);

/* Blocks that wait to be freed, each starting with the address of the next. */
static void *dead;

void *
pmk_os_alloc(size_t size)
{
	return (malloc(size, M_PMCD, M_WAITOK | M_ZERO));
}

void
pmk_os_free(void *memory)
{
	free(memory, M_PMCD);
}

void
pmk_memory_sweep(void)
{
	void **block = __atomic_exchange_n(&dead, NULL, __ATOMIC_ACQUIRE);

	for (void **next; block != NULL; block = next) {
		next = *block;
		free(block, M_PMCD);
	}
}

void *
pmk_os_alloc_atomic(size_t size)
{
	pmk_memory_sweep();
	return (malloc(MAX(size, sizeof(dead)), M_PMCD, M_NOWAIT | M_ZERO));
}

/* A thread exits with a spin lock held, under which free(9) must not run. */
void
pmk_os_free_atomic(void *memory, size_t size __unused)
{
	void **block = memory;

	if (block == NULL)
		return;
	*block = __atomic_load_n(&dead, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(
	    &dead, block, block, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		continue;
}

void *
pmk_os_ring_alloc(size_t size)
{
	vm_offset_t address = vm_map_min(kernel_map);
	vm_object_t object;
	struct ring *ring;

	size = round_page(size);
	object = vm_pager_allocate(
	    OBJT_PHYS, NULL, size, VM_PROT_RW, 0, curthread->td_ucred);
	if (object == NULL)
		return (NULL);
	if (vm_map_find(kernel_map, object, 0, &address, size, 0,
		VMFS_OPTIMAL_SPACE, VM_PROT_RW, VM_PROT_RW,
		0) != KERN_SUCCESS) {
		vm_object_deallocate(object);
		return (NULL);
	}
	if (vm_map_wire(kernel_map, address, address + size,
		VM_MAP_WIRE_SYSTEM | VM_MAP_WIRE_NOHOLES) != KERN_SUCCESS) {
		vm_map_remove(kernel_map, address, address + size);
		return (NULL);
	}
	ring = pmk_os_alloc(sizeof(*ring));
	ring->address = address;
	ring->object = object;
	LIST_INSERT_HEAD(&rings, ring, link);
	return ((void *)address);
}

static struct ring *
find_ring(const void *memory)
{
	struct ring *ring = LIST_FIRST(&rings);

	while (ring->address != (vm_offset_t)memory)
		ring = LIST_NEXT(ring, link);
	return (ring);
}

vm_object_t
pmk_ring_object(const void *memory)
{
	vm_object_t object = find_ring(memory)->object;

	vm_object_reference(object);
	return (object);
}

/* A mapping that outlives the descriptor keeps the pages, and nothing else. */
void
pmk_os_ring_free(void *memory, size_t size)
{
	struct ring *ring;

	if (memory == NULL)
		return;
	ring = find_ring(memory);
	vm_map_remove(
	    kernel_map, ring->address, ring->address + round_page(size));
	LIST_REMOVE(ring, link);
	pmk_os_free(ring);
}

int
pmk_os_copyin(void *to, uint64_t from, size_t size)
{
	return (copyin((const void *)from, to, size));
}

int
pmk_os_copyout(uint64_t to, const void *from, size_t size)
{
	return (copyout(from, (void *)to, size));
}
