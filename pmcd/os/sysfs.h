/* SPDX-License-Identifier: BSD-2-Clause */

/* Access to the folders in which a kernel describes its events. */

#ifndef PMCD_OS_SYSFS_H
#define PMCD_OS_SYSFS_H

enum sysfs_root {
	SYSFS_PMUS,
	SYSFS_TRACEPOINTS,
	SYSFS_ROOTS
};

/* Opens a file or folder by its path below a root, or sets errno. */
int sysfs_open(enum sysfs_root, const char *);

#endif
