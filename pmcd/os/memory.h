/* SPDX-License-Identifier: BSD-2-Clause */

/* Memory that the daemon writes, and that a client can only read. */

#ifndef PMCD_OS_MEMORY_H
#define PMCD_OS_MEMORY_H

#include <sys/types.h>

#include <stdint.h>

#include "base/fault.h"

/* Each of these has a limit of its own. */
enum memory_use {
	MEMORY_SNAPSHOTS,
	MEMORY_COPIES
};

/*
 * Makes a memfd that the daemon has mapped read-only, before it is passed to a
 * user.  The user can keep the memory for ever, at the daemon's expense.  So
 * where the system reports when it is freed, what each user still holds is kept
 * within the limit, unless that is UINT64_MAX.
 */
int memory_share(
    int fd, size_t, uid_t, enum memory_use, uint64_t limit, struct fault *);

#endif
