/* SPDX-License-Identifier: BSD-2-Clause */

/* Counts the daemon's descriptors on FreeBSD. */

#include <sys/types.h>

#include <sys/sysctl.h>

#include <stddef.h>

#include "os/descriptors.h"

long
descriptors_count(void)
{
	int name[] = { CTL_KERN, KERN_PROC, KERN_PROC_NFDS, 0 }, count;
	size_t size = sizeof(count);

	return (sysctl(name, 4, &count, &size, NULL, 0) == -1 ? -1 : count);
}
