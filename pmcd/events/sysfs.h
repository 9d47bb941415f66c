/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The files in which the kernel describes its events, in sysfs and tracefs.  A
 * path is given as up to three names, the unused ones NULL.  A name that holds
 * a slash or starts with a dot does not exist, so a client's text may be passed
 * as it is and cannot lead out of the root.  Failures set errno.
 */

#ifndef PMCD_EVENTS_SYSFS_H
#define PMCD_EVENTS_SYSFS_H

#include <stdbool.h>
#include <stdint.h>

#include "events/string_list.h"
#include "os/sysfs.h"

struct sysfs_cache {
	struct string_list pmus;
	struct string_list *events; /* the names of each PMU's events */
};

/* Makes a test's folder stand in for a root.  NULL restores the kernel's. */
void sysfs_set_root(enum sysfs_root, const char *);

/* Reads a file without its last newline.  One that is too long is EFBIG. */
int sysfs_read(enum sysfs_root, const char *, const char *, const char *,
    char *text, size_t size);
int sysfs_read_number(
    enum sysfs_root, const char *, const char *, const char *, uint64_t *);

/* Lists a folder in natural order.  After a failure the list is empty. */
int sysfs_list(
    enum sysfs_root, const char *, const char *, struct string_list *);

/* Whether errno means only that there is no such file. */
bool sysfs_absent(void);

/* Returns the list of PMUs, which lasts until the next call, or NULL. */
const struct sysfs_cache *sysfs_cache_get(void);

/* Whether a PMU has a name, which may lack "uncore_" and the PMU's number. */
bool pmu_has_name(const char *pmu, const char *name);

/* Whether any of the kernel's PMUs has such a name. */
bool pmu_exists(const char *name);

#endif
