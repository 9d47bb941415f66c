/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds the region table that pmcctl stat shares, and adds entries to it. */

#include "libpmcd/os.h"
#include "libpmcd/region_shm.h"

static struct region_shm *shm;
static struct region_shm_head settings;

bool
libpmcd_shm_init(void)
{
	if ((shm = libpmcd_os_find_region_shm()) == NULL)
		return (false);
	settings = shm->head;
	settings.address[sizeof(settings.address) - 1] = '\0';
	settings.events[sizeof(settings.events) - 1] = '\0';
	return (true);
}

const struct region_shm_head *
libpmcd_shm_settings(void)
{
	return (&settings);
}

struct region_shm_entry *
libpmcd_shm_new_entry(uint32_t *index)
{
	uint64_t next =
	    __atomic_fetch_add(&shm->head.taken, 1, __ATOMIC_RELAXED);

	*index = (uint32_t)next;
	return (next < REGION_SHM_ENTRIES ? &shm->entries[next] : NULL);
}

void
libpmcd_shm_publish(struct region_shm_entry *entry, enum region_shm_kind kind)
{
	__atomic_store_n(&entry->kind, kind, __ATOMIC_RELEASE);
}

void
libpmcd_shm_count_lost(void)
{
	__atomic_fetch_add(&shm->head.lost, 1, __ATOMIC_RELAXED);
}
