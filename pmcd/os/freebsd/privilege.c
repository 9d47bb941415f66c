/* SPDX-License-Identifier: BSD-2-Clause */

/* Limits the daemon's privileges on FreeBSD, and says what it may count. */

#include <sys/types.h>
#include <sys/procctl.h>

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "os/privilege.h"

/* Root's privileges cannot be dropped singly, and the module needs them. */
int
privilege_drop(struct fault *fault)
{
	int enable = PROC_NO_NEW_PRIVS_ENABLE;

	if (procctl(P_PID, getpid(), PROC_NO_NEW_PRIVS_CTL, &enable) == -1)
		return (fail(fault, FAULT_INTERNAL,
		    "cannot drop privileges: %s", strerror(errno)));
	return (0);
}

/* Resource usage includes kernel mode, whoever reads it. */
struct privilege_level
privilege_level(void)
{
	return (
	    (struct privilege_level){ .kernel = true, .cpus = geteuid() == 0 });
}

bool
privilege_could_count(const struct peer *peer __unused)
{
	return (false);
}

const char *
privilege_obstacle(void)
{
	return ("this pmcd does not run as root; use the service");
}
