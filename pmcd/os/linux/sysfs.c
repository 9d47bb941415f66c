/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens the files that describe events: in sysfs for PMUs, and in tracefs. */

#include <sys/mount.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "os/sysfs.h"

#define PMUS "/sys/bus/event_source/devices"
#define TRACEPOINTS "/sys/kernel/tracing/events"

/* The mount is attached nowhere, so the machine's own mounts do not change. */
static int
mount_tracefs(void)
{
	int context = fsopen("tracefs", FSOPEN_CLOEXEC), fd = -1, error;

	if (context == -1)
		return (-1);
	if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		fd = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	error = errno;
	close(context);
	errno = error;
	return (fd);
}

static int
open_below(int folder, const char *top, const char *path)
{
	char full[PATH_MAX + 64];

	snprintf(full, sizeof(full), "%s/%s", top, path);
	return (openat(folder, full, O_RDONLY | O_CLOEXEC));
}

int
sysfs_open(enum sysfs_root root, const char *path)
{
	static int detached = -1;

	if (root == SYSFS_PMUS)
		return (open_below(AT_FDCWD, PMUS, path));
	if (detached == -1 && access(TRACEPOINTS, F_OK) == 0)
		return (open_below(AT_FDCWD, TRACEPOINTS, path));
	if (detached == -1 && (detached = mount_tracefs()) == -1)
		return (-1);
	return (open_below(detached, "events", path));
}
