/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Caches the kernel's PMUs and the names of their events for a second, because
 * a server has a hundred PMUs and a request may have a thousand names.
 */

#include <errno.h>
#include <stdlib.h>

#include "events/sysfs.h"
#include "os/machine.h"

static struct sysfs_cache cache;
static uint64_t expiry;

static void
clear(void)
{
	for (size_t i = 0; cache.events != NULL && i < cache.pmus.count; i++)
		string_list_free(&cache.events[i]);
	free(cache.events);
	cache.events = NULL;
	string_list_free(&cache.pmus);
}

const struct sysfs_cache *
sysfs_cache_get(void)
{
	if (machine_now() < expiry)
		return (&cache);
	clear();
	if (sysfs_list(SYSFS_PMUS, NULL, NULL, &cache.pmus) == -1 &&
	    !sysfs_absent())
		return (NULL);
	cache.events = calloc(cache.pmus.count + 1, sizeof(*cache.events));
	if (cache.events == NULL)
		return (NULL);
	for (size_t i = 0; i < cache.pmus.count; i++)
		if (sysfs_list(SYSFS_PMUS, cache.pmus.items[i], "events",
			&cache.events[i]) == -1 &&
		    !sysfs_absent())
			return (NULL);
	expiry = machine_now() + NS_PER_S;
	return (&cache);
}
