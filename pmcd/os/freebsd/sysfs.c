/* SPDX-License-Identifier: BSD-2-Clause */

/* FreeBSD describes no events in files: it has neither sysfs nor tracefs. */

#include <errno.h>

#include "os/sysfs.h"

int
sysfs_open(enum sysfs_root root, const char *path __unused)
{
	errno = root == SYSFS_PMUS ? ENOENT : EOPNOTSUPP;
	return (-1);
}
