/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Caches the kernel's PMUs and the names of their events for a second, because
 * a server has a hundred PMUs and a request may have a thousand names.
 */

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "events/syntax.h"
#include "events/sysfs.h"
#include "os/machine.h"

#define UNCORE "uncore_"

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

static bool
name_matches(const char *wanted, const char *pmu)
{
	size_t length = strlen(wanted);

	if (syntax_is_glob(wanted))
		return (fnmatch(wanted, pmu, 0) == 0);
	if (strncmp(wanted, pmu, length) != 0)
		return (false);
	/* Only an instance number may follow: imc is not imc_free_running. */
	pmu += length + (pmu[length] == '_');
	return (pmu[strspn(pmu, "0123456789")] == '\0');
}

bool
pmu_has_name(const char *pmu, const char *name)
{
	return (name_matches(name, pmu) ||
	    (strncmp(pmu, UNCORE, strlen(UNCORE)) == 0 &&
		name_matches(name, pmu + strlen(UNCORE))));
}

bool
pmu_exists(const char *name)
{
	if (sysfs_cache_get() == NULL)
		return (false);
	for (size_t n = 0; n < cache.pmus.count; n++)
		if (pmu_has_name(cache.pmus.items[n], name))
			return (true);
	return (false);
}
