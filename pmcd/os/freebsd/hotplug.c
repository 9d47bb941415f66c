/* SPDX-License-Identifier: BSD-2-Clause */

/* FreeBSD's CPUs do not come and go. */

#include <sys/cdefs.h>

#include "os/hotplug.h"

int
hotplug_open(void)
{
	return (-1);
}

void
hotplug_read(int fd __unused, struct cpus *cpus __unused)
{
}
